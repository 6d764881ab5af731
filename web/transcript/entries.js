// The list beside the timeline shows a stream's lines, or its turns. Both are entries.

import { millis } from "../model/conversation.js";

/** @import { Line } from "../client/types.js" */
/** @import { Conversation } from "../model/conversation.js" */

/** @typedef {{ speaker: string | null, start: number, end: number, line?: Line }} Entry In milliseconds. */

/** A turn begins a little before its first word, and ends a little after its last. */
const FRINGE_MS = 1000;

/**
 * @param {Line} line
 * @returns {Entry}
 */
export const entryOf = (line) => ({
  speaker: line.speaker,
  start: millis(line.start),
  end: millis(line.end),
  line,
});

/**
 * The entry that a player is at.
 * @param {Entry[]} entries
 * @param {import("../listen/player.js").Player} player
 */
export function entryAt(entries, { picked, time }) {
  if (time === null) return undefined;
  if (picked?.speaker === undefined) return entries.findLast(({ start }) => start <= time);
  const theirs = entries.filter(
    ({ speaker, start, end }) =>
      speaker === picked.speaker && start <= picked.end && end >= picked.start,
  );
  return theirs.findLast(({ start }) => start <= Math.min(time, picked.end - 1)) ?? theirs[0];
}

/**
 * An entry with the wordless fringes of its turns, which would stay behind if only its words moved.
 * @param {Entry & { speaker: string }} entry
 * @param {Entry[]} entries
 * @param {Conversation} conversation
 */
export function withFringes({ speaker, start, end }, entries, { lanes }) {
  const turns = lanes.get(speaker)?.within(start, end) ?? [];
  const [from, to] = [turns[0]?.[0] ?? start, turns.at(-1)?.[1] ?? end];
  /**
   * @param {number} left
   * @param {number} right
   */
  const isFringe = (left, right) =>
    left < right &&
    right - left <= FRINGE_MS &&
    !entries.some((other) => other.speaker === speaker && other.start < right && other.end > left);
  return { start: isFringe(from, start) ? from : start, end: isFringe(end, to) ? to : end };
}
