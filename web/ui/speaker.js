// How a speaker looks everywhere: a colour that follows from their id, and the id written on it.

import { speakerNumber } from "../model/conversation.js";
import { h, setText } from "./dom.js";

/** @typedef {{ speaker: string, name?: string | null }} Who */

/** How many `--hue-N` colours and `.hue-N` classes the style sheets have. */
const HUES = 10;

/** @param {string} speaker */
export const hue = (speaker) => `hue-${(speakerNumber(speaker) - 1) % HUES}`;

/** @param {string} speaker */
export const hueProperty = (speaker) => `--${hue(speaker)}`;

/**
 * @param {string} speaker
 * @param {string | null | undefined} name
 */
export const displayName = (speaker, name) => name ?? `Speaker ${speakerNumber(speaker)}`;

/** @param {string} speaker */
export const avatar = (speaker) => h("span", { class: `avatar ${hue(speaker)}` }, speaker);

/**
 * The avatar with the name beside it.
 * @param {Who} who
 */
export function speakerTag({ speaker }) {
  const label = h("bdi", { class: "name" });
  return {
    element: h("span", { class: "speaker" }, avatar(speaker), label),
    /** @param {Who} now */
    update: ({ name }) => setText(label, displayName(speaker, name)),
  };
}
