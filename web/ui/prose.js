import { h } from "./dom.js";

/**
 * A message as nodes, with what stands between backticks set as code.
 * @param {string} message
 */
export const prose = (message) =>
  message.split(/`([^`]+)`/).map((part, i) => (i % 2 === 1 ? h("code", {}, part) : part));
