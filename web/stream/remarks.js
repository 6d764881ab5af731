import { clock } from "../ui/format.js";
import { troubles } from "../ui/troubles.js";

/** @import { Notice } from "../ui/notices.js" */

const ENDINGS = new Map([
  ["timeout", "Its sender stayed away, or sent nothing, for too long."],
  ["fault", "The daemon failed on it. Its log says why."],
]);

/**
 * All that stands above a stream's timeline, the gravest first.
 * @param {object} stream
 * @param {import("../model/conversation.js").Conversation} stream.conversation
 * @param {import("../client/types.js").Report | null} stream.report
 * @param {boolean} stream.gone
 * @param {boolean} stream.blocked Whether requests get through and sockets do not.
 * @param {string | null} stream.failure
 */
export function remarks({ conversation, report, gone, blocked, failure }) {
  // The page's banner has that one.
  const warnings = report?.warnings.filter(({ code }) => code !== "rough_labels") ?? [];
  /** @type {Notice[]} */
  const found = report ? troubles({ ...report, warnings }) : [];
  if (failure) found.unshift({ tone: "error", title: "That failed", text: failure });
  if (blocked) {
    const text =
      "A proxy in front of the daemon must pass on the `Upgrade` and `Host` headers, or this page's origin must be in `server.allowed_origins`.";
    found.unshift({ tone: "error", title: "WebSockets do not get through", text });
  }
  const ending = ENDINGS.get(conversation.ended ?? "");
  if (ending) found.push({ tone: "warning", title: "The stream was cut off", text: ending });
  if (report?.state === "waiting") {
    const text = "If it comes back in time, the stream goes on with the same speakers.";
    found.push({ tone: "info", title: "The sender has dropped", text });
  }
  if (gone) {
    const text = "These labels stay until you leave this page.";
    found.push({ tone: "info", title: "The daemon no longer has this stream", text });
  }
  if (conversation.keptFrom > 0) {
    const text = `The timeline and the shares begin at ${clock(conversation.keptFrom)}.`;
    found.push({ tone: "info", title: "Older turns were dropped", text });
  }
  return found;
}
