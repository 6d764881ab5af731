// Works out the moves that give a speaker back what a correction took from them.

/** @import { Spans } from "./spans.js" */

/**
 * In milliseconds. With `also`, the one who has the speech now spoke there too, and keeps it.
 * @typedef {{ start: number, end: number, also: boolean }} Move
 */

/**
 * The fewest moves from the receiver that part the two again.
 * @param {Spans} taken The speech that changed hands.
 * @param {Spans} own What the receiver had before.
 * @returns {Move[]}
 */
export function movesBack(taken, own) {
  /** @type {Move[]} */
  const moves = [];
  /** @param {Move} move */
  function add(move) {
    const last = moves.at(-1);
    if (move.start >= move.end) return;
    // A move leaves silence alone, so it may span all that lies between two of the receiver's turns.
    const joins = last && !last.also && !move.also && own.within(last.end, move.start).length === 0;
    if (joins) last.end = move.end;
    else moves.push(move);
  }
  for (const [start, end] of taken.all) {
    let reached = start;
    for (const [from, to] of own.within(start, end)) {
      add({ start: reached, end: from, also: false });
      reached = Math.min(to, end);
      add({ start: Math.max(from, start), end: reached, also: true });
    }
    add({ start: reached, end, also: false });
  }
  return moves;
}
