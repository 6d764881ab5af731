// What is wrong with a stream, in the same words in the list and on the stream's own page.

import { sentence } from "./format.js";

/** @import { Report } from "../client/types.js" */
/** @import { Notice } from "./notices.js" */

const TITLES = new Map([
  ["bad_samples", "Bad samples"],
  ["behind", "Behind"],
  ["capture_gap", "Gap in the audio"],
  ["damaged_file", "Damaged file"],
  ["no_signal", "No signal"],
  ["not_saved", "Not saved"],
  ["not_transcribed", "Transcriber"],
  ["rough_labels", "Rough labels"],
  ["not_speech", "Not speech"],
  ["wrong_rate", "Wrong rate"],
]);

/**
 * @param {Report} report
 * @returns {Notice[]}
 */
export function troubles({ warnings, inputs }) {
  const found = warnings.map(({ code, message }) => {
    const title = TITLES.get(code) ?? code;
    return { title, text: sentence(message.replace(`${title.toLowerCase()}: `, "")) };
  });
  const errors = inputs.flatMap(({ error }) => (error ? [sentence(error)] : []));
  if (errors.length > 0) found.unshift({ title: "Input missing", text: errors.join(" ") });
  return found.map((trouble) => ({ tone: "warning", ...trouble }));
}
