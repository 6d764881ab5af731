// Who a speaker is: a sample of them, their name, and whether they are one of the others.

import { clearestSpeech } from "../model/samples.js";
import { ask } from "../ui/dialog.js";
import { button, h, setText } from "../ui/dom.js";
import { clock, duration } from "../ui/format.js";
import { avatar } from "../ui/speaker.js";
import { playButton, speakerChoices } from "./choices.js";

/** @import { Desk } from "./choices.js" */

const REMEMBERING =
  "The daemon keeps a voiceprint, no audio, and names them in later streams. It replaces a voice of the same name.";

/**
 * @param {Desk} desk
 * @param {string} speaker
 */
export function askName(desk, speaker) {
  const { conversation, corrections } = desk;
  const present = conversation.names.get(speaker);
  const input = h("input", {
    value: present ?? "",
    required: present === undefined,
    autocomplete: "off",
    autofocus: true,
    dir: "auto",
  });
  const remember = h("input", { type: "checkbox" });
  const remove = { class: "button", value: "remove", formnovalidate: true };
  ask({
    title: [avatar(speaker), "Who is this?"],
    body: (closed) => [
      sample(desk, speaker, closed),
      h("label", { class: "field" }, "Name", input),
      h(
        "label",
        { class: "choice" },
        remember,
        "Remember this voice",
        h("span", { class: "hint" }, REMEMBERING),
      ),
    ],
    verb: "Save",
    others: present === undefined ? [] : [h("button", remove, "Remove the name")],
    after(closed) {
      const choices = speakerChoices(desk, closed, speaker, "Merge into");
      const title = h("h3", {}, "Or merge them into another speaker");
      const list = h("ul", { class: "choices" }, ...choices);
      return choices.length > 0 ? [h("section", {}, title, list)] : [];
    },
    action(choice) {
      if (choice === "remove" || (!choice && !input.value)) return corrections.name(speaker, null);
      if (choice) return corrections.merge(speaker, choice);
      return corrections.name(speaker, input.value, remember.checked);
    },
  });
  input.select();
}

/**
 * Their clearest speech: to hear if there is sound, and to read if there are words.
 * @param {Desk} desk
 * @param {string} speaker
 * @param {AbortSignal} closed
 */
function sample({ conversation, transcript, player }, speaker, closed) {
  const samples = clearestSpeech(conversation, speaker, player.sound?.length ?? Infinity);
  const [place, quote] = [h("p", { class: "hint" }), h("p", { class: "quote", dir: "auto" })];
  const play = playButton(player, closed, "a sample", () => samples[0]);

  function show() {
    const { start = 0, end = 0 } = samples[0] ?? {};
    const middle = (start + end) / 2000;
    const line = transcript.lines.find((each) => each.speaker === speaker && each.end > middle);
    setText(place, `Their clearest speech: ${duration((end - start) / 1000)} at ${clock(start)}`);
    setText(quote, line && line.start < end / 1000 ? line.text : "");
  }
  function next() {
    samples.push(...samples.splice(0, 1));
    show();
    player.pause();
    if (player.sound) play.click();
  }
  show();
  return h(
    "div",
    { class: "sample", hidden: samples.length === 0 || (!player.sound && !quote.textContent) },
    play,
    h("div", { "aria-live": "polite" }, place, quote),
    button({ hidden: samples.length < 2 }, next, "Another"),
  );
}
