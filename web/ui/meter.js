import { h, set } from "./dom.js";

/** A quiet room's level, in dB below full scale, where the meter begins. */
const FLOOR_DB = -60;

/**
 * An input's level, as a row of bars.
 * @param {string} label
 */
export function levelMeter(label) {
  const range = { "aria-valuemin": FLOOR_DB, "aria-valuemax": 0 };
  const element = h("span", { class: "meter", role: "meter", "aria-label": label, ...range });
  return {
    element,
    /** @param {number | null} level */
    update(level) {
      const shown = Math.round(Math.max(FLOOR_DB, Math.min(0, level ?? FLOOR_DB)));
      const text = level === null ? "silence" : `${Math.round(level)} dB`;
      set(element, { "aria-valuenow": shown, "aria-valuetext": text, title: text });
      element.style.setProperty("--bars", String(Math.round(12 * (1 - shown / FLOOR_DB))));
    },
  };
}
