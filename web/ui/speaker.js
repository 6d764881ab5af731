// How a speaker looks everywhere: a colour that follows from their id, and the id written on it.

import { speakerNumber } from "../model/conversation.js";
import { h, setText } from "./dom.js";

/** @typedef {{ speaker: string | null, name?: string | null }} Who Words may have no speaker. */

/** How many `--hue-N` colours and `.hue-N` classes the style sheets have. */
const HUES = 10;

/** @param {string} speaker */
export const hue = (speaker) => `hue-${(speakerNumber(speaker) - 1) % HUES}`;

/** @param {string} speaker */
export const hueProperty = (speaker) => `--${hue(speaker)}`;

/**
 * @param {string | null} speaker
 * @param {string | null} [name]
 */
export const displayName = (speaker, name) =>
  speaker === null ? "Not labelled" : (name ?? `Speaker ${speakerNumber(speaker)}`);

/** @param {string | null} speaker */
export const avatar = (speaker) =>
  h("span", { class: `avatar ${speaker === null ? "nobody" : hue(speaker)}` }, speaker ?? "?");

/**
 * The avatar with the name beside it.
 * @param {Who} who
 */
export function speakerTag(who) {
  const label = h("bdi", { class: "name" }, displayName(who.speaker, who.name));
  const element = h("span", { class: "speaker" }, avatar(who.speaker), label);
  let shown = who.speaker;
  return {
    element,
    /** @param {Who} now */
    update({ speaker, name }) {
      if (speaker !== shown) element.replaceChildren(avatar((shown = speaker)), label);
      setText(label, displayName(speaker, name));
    },
  };
}
