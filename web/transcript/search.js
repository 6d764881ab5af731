// Finds text as people type it: in either case, with or without accents, and with any apostrophe.

/** @type {WeakMap<object, string>} */
const folded = new WeakMap();

/** @param {string} char */
function plain(char) {
  const bare = char.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  return "‘’ʼ".includes(char) ? "'" : bare.length === char.length ? bare : char;
}

/**
 * The result is as long as the text, so a place in one is that place in the other.
 * @param {string} text
 */
export const fold = (text) =>
  text
    .replace(/\P{ASCII}/gu, plain)
    .toLowerCase()
    .replaceAll("ς", "σ");

/** @param {string} typed */
export const needleOf = (typed) => fold(typed.normalize().trim().replace(/\s+/g, " "));

/**
 * Where a line has the needle.
 * @param {{ text: string }} line
 * @param {string} needle
 * @returns {[from: number, to: number][]}
 */
export function find(line, needle) {
  if (!needle) return [];
  const text = folded.get(line) ?? fold(line.text);
  folded.set(line, text);
  /** @type {[number, number][]} */
  const found = [];
  for (let at = 0; (at = text.indexOf(needle, at)) >= 0;) found.push([at, (at += needle.length)]);
  return found;
}
