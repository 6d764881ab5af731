import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * What stands where there is nothing yet: why, and what to do.
 * @param {import("./icons.js").IconName} picture
 * @param {string} title
 * @param {(Node | string)[]} text
 */
export const emptyState = (picture, title, ...text) =>
  h("div", { class: "empty" }, icon(picture), h("h2", {}, title), h("p", {}, ...text));
