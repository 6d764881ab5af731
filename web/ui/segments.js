import { button, h, set } from "./dom.js";

/**
 * A row of buttons of which at most one is pressed.
 * @template Value
 * @param {string} label
 * @param {[text: string, value: Value][]} choices
 * @param {(value: Value) => void} choose
 */
export function segments(label, choices, choose) {
  const buttons = choices.map(([text, value]) =>
    button({ class: null }, () => choose(value), text),
  );
  return {
    element: h("div", { class: "segments", role: "group", "aria-label": label }, ...buttons),
    /** @param {Value} chosen */
    update(chosen) {
      buttons.forEach((each, i) => set(each, { "aria-pressed": `${choices[i]?.[1] === chosen}` }));
    },
  };
}
