// Notices a live stream whose audio has stopped coming, as when its sender has paused. Its report
// then goes on showing the last level and speakers.

/** Senders' frames are seldom further apart than this. */
const PAUSE_MS = 2000;

export class Arrivals {
  #reached = "";
  #since = 0;

  /**
   * Takes each new report of one stream.
   * @param {import("./types.js").Report} report
   * @returns {boolean} Whether it is live, and stands still.
   */
  paused({ state, received, labelled }) {
    const reached = `${state} ${received} ${labelled}`;
    if (reached !== this.#reached) [this.#reached, this.#since] = [reached, performance.now()];
    return state === "live" && performance.now() - this.#since > PAUSE_MS;
  }
}
