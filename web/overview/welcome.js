// What a daemon without streams shows first: what it does, and ways to try it.

import { h, svg } from "../ui/dom.js";
import { avatar, hue } from "../ui/speaker.js";

/** A drawing of a timeline: each lane's turns as their start and width, in hundredths. */
const DRAWING = {
  S1: [
    [0, 24],
    [52, 11],
    [86, 14],
  ],
  S2: [
    [21, 19],
    [66, 5],
  ],
  S3: [
    [42, 8],
    [61, 23],
  ],
};

/** @param {Element} ways Where the ways to try it stand. */
export function welcome(ways) {
  const lanes = Object.entries(DRAWING).flatMap(([speaker, turns]) => {
    const bars = turns.map(([x, width]) =>
      svg("rect", { x: `${x}%`, width: `${width}%`, height: 24, rx: 6 }),
    );
    return [avatar(speaker), svg("svg", { class: hue(speaker), height: 24 }, ...bars)];
  });
  return h(
    "section",
    { class: "welcome" },
    h(
      "div",
      {},
      h("h1", {}, "Who is speaking, as they speak."),
      h(
        "p",
        { class: "lead" },
        "diarized listens to live audio and tells the voices apart, about a second later. Try it on a conversation.",
      ),
      ways,
      h(
        "p",
        { class: "hint" },
        "Or drop a recording here. The audio goes only to this daemon, and to its transcriber if it has one.",
      ),
    ),
    h("div", { class: "drawing", "aria-hidden": "true" }, ...lanes),
  );
}
