import { clock, sentence } from "../ui/format.js";
import { misfits } from "../listen/sounds.js";
import { troubles } from "../ui/troubles.js";

/** @import { Notice } from "../ui/notices.js" */

const ENDINGS = new Map([
  ["timeout", "Its sender stayed away, or sent nothing, for too long."],
  ["fault", "The daemon failed on it. Its log says why."],
]);

/**
 * All that stands above a stream's timeline, the gravest first.
 * @param {import("../client/follower.js").Follower} follower
 * @param {import("../listen/player.js").Player} player
 * @param {string | null} failed Why what the user last asked for did not happen.
 */
export function remarks({ conversation, report, presence, blocked, refusal }, player, failed) {
  const failure = failed ?? player.failure ?? (refusal && sentence(refusal));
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
  if (report && player.sound && misfits(player.sound, report)) {
    const text = `It lasts ${clock(player.sound.length)} and the stream ${clock(1000 * report.received)}, so the turns may not line up with it.`;
    found.push({ tone: "warning", title: "Is this the stream's recording?", text });
  }
  if (report?.state === "waiting") {
    const text = "If it comes back in time, the stream goes on with the same speakers.";
    found.push({ tone: "info", title: "The sender has dropped", text });
  }
  if (presence === "gone") {
    const text = "These labels stay until you leave this page.";
    found.push({ tone: "info", title: "The daemon no longer has this stream", text });
  }
  if (conversation.keptFrom > 0) {
    const text = `The timeline and the shares begin at ${clock(conversation.keptFrom)}.`;
    found.push({ tone: "info", title: "Older turns were dropped", text });
  }
  return found;
}
