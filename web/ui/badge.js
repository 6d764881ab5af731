import { h, set, setText } from "./dom.js";

/** A state in a word, after a mark whose shape and colour both follow the tone. */
export function badge() {
  const element = h("span");
  return {
    element,
    /**
     * @param {readonly [tone: "good" | "wait" | "bad" | "over", word: string]} state
     */
    update([tone, word]) {
      set(element, { class: `badge ${tone}` });
      setText(element, word);
    },
  };
}

/** How each state of a stream reads. */
export const STATES = /** @type {const} */ ({
  live: ["good", "Live"],
  waiting: ["wait", "Waiting"],
  ended: ["over", "Ended"],
});
