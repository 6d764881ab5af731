// A stream's lines, kept equal to the daemon's by applying its events.

/** @import { Line, StreamEvent } from "../client/types.js" */

/** Weeks of talk. Past it the oldest go, so an open page stays small. */
export const MAX_LINES = 100_000;

export class Transcript {
  /** @type {Line[]} By start, in seconds. Each change makes a new list. */
  lines = [];
  /** False from a snapshot until the lines that follow it. */
  loaded = false;

  /** @param {StreamEvent} event */
  apply(event) {
    if (event.type === "snapshot") [this.lines, this.loaded] = [[], false];
    if (event.type !== "transcript") return;
    const before = this.lines.filter(({ start }) => start < event.start);
    const after = this.lines.filter(({ start }) => start >= event.end);
    this.lines = [...before, ...event.lines, ...after].slice(-MAX_LINES);
    this.loaded = true;
  }
}
