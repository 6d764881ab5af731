// Finds where a speaker is easiest to know by ear. Times are in milliseconds.

import { Spans } from "./spans.js";

/** A label's edges are where another voice is likeliest. */
const MARGIN = 200;
const LONGEST = 8000;
const MOST = 5;

/**
 * The middles of the longest stretches in which nobody else speaks, the best first. Someone who is
 * never alone gets their longest turns.
 * @param {import("./conversation.js").Conversation} conversation
 * @param {string} speaker
 * @param {number} until How far there is sound.
 * @returns {import("../client/types.js").Turn[]}
 */
export function clearestSpeech({ lanes, overlap }, speaker, until) {
  const turns = (lanes.get(speaker)?.within(0, until) ?? []).map(([start, end]) => ({
    start,
    end: Math.min(end, until),
  }));
  const alone = new Spans();
  for (const { start, end } of turns) alone.insert(start, end);
  for (const [start, end] of overlap.all) alone.erase(start, end);
  return (alone.total > 0 ? alone.all.map(([start, end]) => ({ start, end })) : turns)
    .sort((a, b) => b.end - b.start - (a.end - a.start))
    .slice(0, MOST)
    .map(({ start, end }) => {
      const length = end - start;
      const cut = Math.round(Math.max(Math.min(MARGIN, length / 10), (length - LONGEST) / 2));
      return { speaker, start: start + cut, end: end - cut };
    });
}
