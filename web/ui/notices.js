import { h, keyedList, set } from "./dom.js";
import { icon } from "./icons.js";
import { prose } from "./prose.js";

/**
 * @typedef {object} Notice
 * @property {"info" | "warning" | "error"} tone
 * @property {string} title
 * @property {string} text
 * @property {string | undefined} [link] An address in the text, to show as a link to a file.
 * @property {number | null} [progress] For a bar: the part that is done, or null if that is unknown.
 */

/** A stack of notices, which a screen reader announces as they come. */
export function notices() {
  const element = h("div", { class: "notices", role: "status" });
  return { element, update: keyedList(element, ({ title }) => title, notice) };
}

/** @param {Notice} first */
function notice({ tone, title, progress: first }) {
  const bar = first === undefined ? [] : [h("progress", { "aria-label": title })];
  // A count that changes every second is left to the bar, or it would be read out each time.
  const detail = h("span", { "aria-live": bar.length > 0 && "off" });
  let shown = "";
  return {
    element: h(
      "div",
      { class: `notice ${tone}` },
      icon(tone === "info" ? "info" : "warning"),
      h("p", {}, h("strong", {}, title), " ", detail, ...bar),
    ),
    /** @param {Notice} now */
    update({ text, link, progress = null }) {
      bar.forEach((each) => set(each, { value: progress }));
      if (text !== shown) detail.replaceChildren(...(link ? linked(text, link) : prose(text)));
      shown = text;
    },
  };
}

/**
 * @param {string} text
 * @param {string} href
 */
function linked(text, href) {
  const [before = "", after = ""] = text.split(href);
  return [...prose(before), h("a", { href, rel: "noreferrer" }, "this file"), ...prose(after)];
}
