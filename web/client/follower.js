// All that the page knows of one stream: its labels and words from the events socket, and its
// level and warnings from its report. It follows the id, through ends, deletions and new beginnings.

import { Conversation } from "../model/conversation.js";
import { Transcript } from "../model/transcript.js";
import { failedWith, get, streamPath, streamSocket } from "./api.js";
import { Arrivals } from "./arrivals.js";
import { poll } from "./poll.js";
import { Socket, withQuery } from "./socket.js";

/** @import { Report, StreamEvent } from "./types.js" */

/** Often enough for a level meter. An ended stream has no socket, so its report shows changes. */
const REPORT_EVERY_MS = { live: 300, waiting: 1000, ended: 1000 };
/** One or two tries may fail before the monitor has noticed that the daemon is away. */
const BLOCKED_AFTER = 3;

/** Fires `change` after any news, and `replaced` when the id has gone to another stream. */
export class Follower extends EventTarget {
  conversation = new Conversation();
  transcript = new Transcript();
  /** @type {Report | null} */
  report = null;
  /** @type {"awaited" | "known" | "gone"} Whether the daemon has the stream. */
  presence = "awaited";
  /** Whether it is live, and no audio comes. */
  paused = false;
  /** @type {string | null} Why the daemon last closed the socket, until one opens. */
  refusal = null;
  /** Tries in a row at which the daemon was there and its socket did not open. */
  #misses = 0;
  /** @type {number | null} The report's version that an ended stream was last fetched at. */
  #version = null;
  /** @type {StreamEvent[] | null} While it is fetched again, its events wait here to show as one. */
  #held = null;
  #arrivals = new Arrivals();
  #id;
  #monitor;
  #signal;
  #socket;

  /**
   * @param {string} id
   * @param {import("./monitor.js").Monitor} monitor
   * @param {AbortSignal} signal
   */
  constructor(id, monitor, signal) {
    super();
    this.#id = id;
    this.#monitor = monitor;
    this.#signal = signal;
    this.#socket = new Socket(
      () => withQuery(streamSocket(id, "events"), { transcript: true }),
      (event) => this.#heard(event),
      (opened) => {
        this.#misses = opened || !monitor.ready ? 0 : this.#misses + 1;
        this.#tell("change");
      },
    );
    /** Asks for the report at once. */
    this.refresh = poll(() => this.#ask(), signal);
    signal.addEventListener("abort", () => this.#socket.close());
  }

  /** Whether requests get through and sockets do not. */
  get blocked() {
    return this.#monitor.ready && this.#misses >= BLOCKED_AFTER;
  }

  /** @param {StreamEvent} event */
  #heard(event) {
    if (this.#held && event.type !== "ended") return void this.#held.push(event);
    const again = this.#held !== null;
    for (const each of [...(this.#held ?? []), event]) this.#apply(each);
    this.#held = null;
    if (!again && (event.type === "snapshot" || event.type === "ended")) this.refresh();
    this.#tell("change");
  }

  /** @param {StreamEvent} event */
  #apply(event) {
    this.conversation.apply(event);
    this.transcript.apply(event);
    if (event.type === "snapshot") {
      if (this.presence === "gone") this.#tell("replaced");
      [this.presence, this.refusal] = ["known", null];
    }
    if (event.type === "ended" && event.reason === "deleted") this.#lose();
    if (event.type === "error") this.refusal = event.message;
  }

  async #ask() {
    if (this.presence !== "known" || !this.#monitor.ready) return REPORT_EVERY_MS.waiting;
    const hadEnded = this.conversation.ended !== null;
    try {
      /** @type {Report} */
      const report = await get(streamPath(this.#id));
      if (this.presence === "known" && !this.#signal.aborted) this.#take(report, hadEnded);
    } catch (error) {
      if (failedWith(error, "not_found") && !this.#signal.aborted) this.#lose();
    }
    this.#tell("change");
    return REPORT_EVERY_MS[this.report?.state ?? "waiting"];
  }

  /**
   * @param {Report} report
   * @param {boolean} hadEnded Whether the socket had closed before the report was asked for.
   */
  #take(report, hadEnded) {
    const before = this.report;
    this.report = report;
    this.paused = this.#arrivals.paused(report);
    const ended = report.state === "ended";
    if (!hadEnded || (ended && report.version === this.#version)) return;
    if (!ended || (before?.state === "ended" && before.received !== report.received)) {
      this.#tell("replaced");
    }
    [this.#version, this.#held] = ended ? [report.version, []] : [null, null];
    this.#socket.open();
  }

  /** Keeps the labels in view, and waits for a stream of this id to begin. */
  #lose() {
    [this.presence, this.report, this.#version, this.#held] = ["gone", null, null, null];
    this.#socket.open();
  }

  /** @param {"change" | "replaced"} type */
  #tell(type) {
    this.dispatchEvent(new Event(type));
  }
}
