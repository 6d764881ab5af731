// A line or a turn: who, when, and what they say or for how long.

import { button, h, set, setText } from "../ui/dom.js";
import { clock, duration } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { displayName, speakerTag } from "../ui/speaker.js";
import { find } from "./search.js";

/** @import { Line } from "../client/types.js" */
/** @import { Entry } from "./entries.js" */

/**
 * What all rows share.
 * @typedef {object} Scene
 * @property {import("../model/conversation.js").Conversation} conversation
 * @property {import("../listen/player.js").Player} player
 * @property {string} needle
 * @property {Entry | undefined} current
 * @property {(entry: Entry) => void} move
 */

export const UNSURE = "It is not sure who says this";

/**
 * A row's height in pixels, as the style sheet is likely to make it.
 * @param {Entry} entry
 * @param {number} width
 */
export const guessHeight = ({ line }, width) =>
  44 + (line ? 22.5 * Math.ceil((7.5 * line.text.length) / Math.max(200, width - 80)) : 0);

/**
 * @param {Entry} entry
 * @param {Scene} scene
 */
export function row(entry, scene) {
  const { conversation, player } = scene;
  const tag = speakerTag(entry);
  const move = () => scene.move(entry);
  const who = button({ class: "who", tabindex: -1 }, move, tag.element, icon("pencil"));
  const [begins, sign] = [h("time"), h("span")];
  const when = h("button", { type: "button", class: "when", tabindex: -1 }, sign, begins);
  const body = entry.line ? h("p", { dir: "auto" }) : h("time");
  const element = h("div", { role: "listitem" }, who, when, body);
  element.addEventListener("click", (event) => {
    const path = event.composedPath();
    // Dragging over the text to copy it ends in a click too.
    const selecting = !path.includes(when) && !getSelection()?.isCollapsed;
    if (!selecting && !path.includes(who)) player.pick(entry);
  });
  let shown = { text: "", sign: "" };

  return {
    element,
    /** @param {Entry} now */
    update(now) {
      entry = now;
      const { speaker, start, end, line } = entry;
      const name = speaker === null ? null : conversation.names.get(speaker);
      const [label, isCurrent] = [displayName(speaker, name), entry === scene.current];
      const verb = !player.sound ? "Go to" : isCurrent && player.plays(entry) ? "Pause" : "Play";
      const seconds = (end - start) / 1000;
      tag.update({ speaker, name });
      set(element, { class: line ? "line" : "turn", "aria-current": isCurrent && "true" });
      set(who, {
        "aria-disabled": speaker === null && "true",
        title: speaker !== null && "Give this to another speaker",
      });
      set(when, {
        "aria-label": `${verb} ${clock(start)}, ${label}: ${line?.text ?? duration(seconds)}`,
      });
      set(begins, { datetime: `PT${start / 1000}S` });
      setText(begins, clock(start));
      if (verb !== shown.sign) {
        sign.replaceChildren(verb === "Go to" ? "" : icon(verb === "Play" ? "play" : "pause"));
      }
      const text = line ? `${line.unsure} ${scene.needle}\n${line.text}` : "";
      if (!line) {
        set(body, { datetime: `PT${seconds}S` });
        setText(body, duration(seconds));
      } else if (text !== shown.text) {
        set(body, { class: line.gap ? "gap" : null });
        body.replaceChildren(...marked(line, scene.needle));
      }
      shown = { text, sign: verb };
    },
  };
}

/**
 * A line's text, with its unsure words and what was searched for set off.
 * @param {Line} line
 * @param {string} needle
 */
function marked(line, needle) {
  const [found, unsure] = [find(line, needle), unsureParts(line)];
  const cuts = [...new Set([0, ...found.flat(), ...unsure.flat()])].sort((a, b) => a - b);
  return cuts.map((cut, i) => {
    const covers = (/** @type {[number, number]} */ [from, to]) => from <= cut && cut < to;
    const text = line.text.slice(cut, cuts[i + 1]);
    const part = found.some(covers) ? h("mark", {}, text) : text;
    return unsure.some(covers) ? h("span", { class: "unsure", title: UNSURE }, part) : part;
  });
}

/**
 * The daemon counts code points, and a string here counts UTF-16 units.
 * @param {Line} line
 * @returns {[number, number][]}
 */
function unsureParts({ text, unsure = [] }) {
  const units = (/** @type {number} */ points) => [...text].slice(0, points).join("").length;
  return unsure.map(([from, to]) => [units(from), units(to)]);
}
