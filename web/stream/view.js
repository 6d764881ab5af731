// One stream: its labels from the events socket, and its level and warnings from its report.

import { failedWith, get, streamPath, streamSocket } from "../client/api.js";
import { poll } from "../client/poll.js";
import { Socket } from "../client/socket.js";
import { Conversation } from "../model/conversation.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/empty.js";
import { sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";
import { heading } from "./heading.js";
import { askName } from "./naming.js";
import { nowSpeaking } from "./now.js";
import { remarks } from "./remarks.js";
import { shares } from "./shares.js";
import { timeline } from "./timeline.js";
import { turnList } from "./turns.js";

/** @import { Report, StreamEvent } from "../client/types.js" */

/** Often enough for a level meter. An ended stream is asked about only to see it begin anew. */
const REPORT_EVERY_MS = { live: 300, waiting: 1000, ended: 3000 };
/** One or two tries may fail before the monitor has noticed that the daemon is away. */
const BLOCKED_AFTER = 3;

/**
 * @param {string} id
 * @param {import("../main.js").Context} context
 */
export function streamView(id, { monitor, signal }) {
  const conversation = new Conversation();
  /** @type {Report | null} */
  let report = null;
  /** @type {"awaited" | "known" | "gone"} Whether the daemon has the stream. */
  let presence = "awaited";
  /** @type {string | null} What the daemon last refused. */
  let failure = null;
  /** Tries in a row at which the daemon was there and its socket did not open. */
  let misses = 0;
  let frame = 0;

  const top = heading(id, (error) => fail(error && sentence(error)));
  const notice = notices();
  const [now, share, turns] = [nowSpeaking(), shares(), turnList()];
  const chart = timeline(conversation, { signal, rename, moved: turns.update });
  const awaited = emptyState(
    "voice",
    "Waiting for this stream",
    "It has not begun, or it has ended and been forgotten. It appears here as soon as someone sends it.",
  );
  const stage = h(
    "section",
    { class: "card", "aria-label": "Timeline" },
    now.element,
    chart.element,
  );
  const details = h("div", { class: "details" }, share.element, turns.element);
  awaited.classList.add("card", "late");

  function render() {
    frame = 0;
    const blocked = monitor.ready && misses >= BLOCKED_AFTER;
    awaited.hidden = presence !== "awaited" || blocked;
    stage.hidden = presence === "awaited";
    details.hidden = conversation.lanes.size === 0;
    top.update(report, presence === "known");
    notice.update(remarks({ conversation, report, gone: presence === "gone", blocked, failure }));
    now.update(conversation, presence === "known" && monitor.ready ? report : null);
    share.update(conversation);
    chart.update();
  }
  const changed = () => (frame ||= requestAnimationFrame(render));

  /** @param {string | null} cause */
  function fail(cause) {
    failure = cause;
    changed();
  }

  /** @param {string} speaker */
  function rename(speaker) {
    askName(id, speaker, conversation.names.get(speaker), (name) => {
      // An ended stream sends no event for it.
      conversation.apply({ type: "name", speaker, name });
      changed();
    });
  }

  /** @param {StreamEvent} event */
  function heard(event) {
    conversation.apply(event);
    if (event.type === "snapshot") [presence, failure] = ["known", null];
    if (event.type === "ended" && event.reason === "deleted") lose();
    if (event.type === "error") fail(sentence(event.message));
    if (event.type === "snapshot" || event.type === "ended") askNow();
    changed();
  }

  /** Keeps the labels in view, and waits for a stream of this id to begin. */
  function lose() {
    [presence, report] = ["gone", null];
    socket.open();
  }

  const socket = new Socket(
    () => streamSocket(id, "events"),
    heard,
    (opened) => {
      misses = opened || !monitor.ready ? 0 : misses + 1;
      changed();
    },
  );
  const askNow = poll(async () => {
    if (presence !== "known" || !monitor.ready) return REPORT_EVERY_MS.waiting;
    const hadEnded = conversation.ended !== null;
    try {
      const answer = await get(streamPath(id));
      if (presence === "known") report = answer;
      // The id now belongs to a new stream.
      if (hadEnded && answer.state !== "ended" && !signal.aborted) socket.open();
    } catch (error) {
      if (failedWith(error, "not_found") && !signal.aborted) lose();
    }
    changed();
    return REPORT_EVERY_MS[report?.state ?? "waiting"];
  }, signal);
  monitor.addEventListener("change", changed, { signal });
  signal.addEventListener("abort", () => socket.close());

  render();
  return h("div", { class: "stack" }, top.element, notice.element, awaited, stage, details);
}
