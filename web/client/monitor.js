// Asks the daemon how it is, every second, and keeps the last minutes for the charts.

import { failedWith, get } from "./api.js";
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
  /** Asks at once. */
  refresh = poll(() => this.#ask(), new AbortController().signal);

  /** Whether streams can be asked about and begun. */
  get ready() {
    return this.link === "connected" && this.status?.ready === true;
  }

  async #ask() {
    try {
      /** @type {Status} */
      const status = await get("v1/status");
      this.status = status;
      this.link = "connected";
      this.#record(status);
    } catch (error) {
      this.link = failedWith(error, "unauthorized") ? "locked" : "away";
    }
    this.dispatchEvent(new Event("change"));
    // Each try without the token counts as a refusal in the daemon's metrics.
    return this.link === "locked" ? 3_600_000 : EVERY_MS;
  }

  /** @param {Status} status */
  #record({ engine, lag }) {
    const at = Date.now();
    this.history = this.history.filter((reading) => reading.at > at - HISTORY_MS);
    if (engine) this.history.push({ at, lag, load: engine.demand / Math.max(engine.capacity, 1) });
  }
}
