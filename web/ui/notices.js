import { h, keyedList } from "./dom.js";
import { icon } from "./icons.js";
import { prose } from "./prose.js";

/** @typedef {{ tone: "info" | "warning" | "error", title: string, text: string }} Notice */

/** A stack of notices, which a screen reader announces as they come. */
export function notices() {
  const element = h("div", { class: "notices", role: "status" });
  return { element, update: keyedList(element, ({ title }) => title, notice) };
}

/** @param {Notice} first */
function notice({ tone, title }) {
  const detail = h("span");
  let shown = "";
  return {
    element: h(
      "div",
      { class: `notice ${tone}` },
      icon(tone === "info" ? "info" : "warning"),
      h("p", {}, h("strong", {}, title), " ", detail),
    ),
    /** @param {Notice} now */
    update({ text }) {
      if (text !== shown) detail.replaceChildren(...prose(text));
      shown = text;
    },
  };
}
