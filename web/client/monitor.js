// Asks the daemon how it is, every second, and keeps the last minutes for the charts.

import { failedWith, get, request } from "./api.js";
import { poll } from "./poll.js";

/** @import { Status } from "./types.js" */
/** @typedef {{ at: number, load: number, lag: number }} Reading */

const EVERY_MS = 1000;
export const HISTORY_MS = 120_000;

/** Fires `change` after each answer, or lack of one. */
export class Monitor extends EventTarget {
  /** @type {"connecting" | "connected" | "away" | "locked"} */
  link = "connecting";
  /** @type {Status | null} The last answer, which is stale unless the link is `connected`. */
  status = null;
  /** @type {Reading[]} */
  history = [];
  /** Whether the daemon's last answer, however long ago, was that it wants a token. */
  locked = false;
  #urged = false;
  #askNow = poll(() => this.#ask(), new AbortController().signal);

  /** Whether streams can be asked about and begun. */
  get ready() {
    return this.link === "connected" && this.status?.ready === true;
  }

  constructor() {
    super();
    // Whoever restarts the daemon from a terminal comes back to this window afterwards.
    addEventListener("focus", () => this.link === "locked" && this.refresh());
  }

  /** Asks at once. */
  refresh() {
    this.#urged = true;
    this.#askNow();
  }

  async #ask() {
    // Each try without the token counts as a refusal in the daemon's metrics. So after one, only
    // a probe is asked, until it shows that the daemon has gone, and may come back with other rules.
    const refused = this.link === "locked" && !this.#urged;
    this.#urged = false;
    if (refused && (await request("healthz").catch(() => null))) return EVERY_MS / 4;
    try {
      /** @type {Status} */
      const status = await get("v1/status");
      this.status = status;
      this.link = "connected";
      this.#record(status);
    } catch (error) {
      this.link = failedWith(error, "unauthorized") ? "locked" : "away";
    }
    if (this.link !== "away") this.locked = this.link === "locked";
    this.dispatchEvent(new Event("change"));
    return EVERY_MS;
  }

  /** @param {Status} status */
  #record({ engine, lag }) {
    const at = Date.now();
    this.history = this.history.filter((reading) => reading.at > at - HISTORY_MS);
    if (engine) this.history.push({ at, lag, load: engine.demand / Math.max(engine.capacity, 1) });
  }
}
