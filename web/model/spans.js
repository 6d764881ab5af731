/** @typedef {readonly [start: number, end: number]} Span In whole milliseconds. */

/** A set of times: stretches in order, none empty and no two touching. */
export class Spans {
  /** @type {Span[]} */
  all = [];
  /** The sum of their lengths. */
  total = 0;

  /**
   * Those that reach between `from` and `to`, uncut.
   * @param {number} from
   * @param {number} to
   */
  within(from, to) {
    return this.all.slice(
      this.#count(([, end]) => end <= from),
      this.#count(([start]) => start < to),
    );
  }

  /**
   * Adds a stretch, joining it to those that it touches.
   * @param {number} start
   * @param {number} end
   */
  insert(start, end) {
    this.#replace(start, end, (before, after) => [[before, after]]);
  }

  /**
   * Removes a stretch, cutting those that cross its edges.
   * @param {number} start
   * @param {number} end
   */
  erase(start, end) {
    this.#replace(start, end, (before, after) => [
      [before, start],
      [end, after],
    ]);
  }

  /**
   * Replaces those that touch a stretch by what `make` makes of the stretch widened by them.
   * @param {number} start
   * @param {number} end
   * @param {(before: number, after: number) => Span[]} make
   */
  #replace(start, end, make) {
    if (start >= end) return;
    const first = this.#count((span) => span[1] < start);
    const old = this.all.slice(
      first,
      this.#count((span) => span[0] <= end),
    );
    const before = Math.min(start, old[0]?.[0] ?? start);
    const after = Math.max(end, old.at(-1)?.[1] ?? end);
    const made = make(before, after).filter(([from, to]) => from < to);
    this.all.splice(first, old.length, ...made);
    this.total += length(made) - length(old);
  }

  /** @param {(span: Span) => boolean} holds True of the first so many, which are counted. */
  #count(holds) {
    let [low, high] = [0, this.all.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(/** @type {Span} */ (this.all[middle]))) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** @param {Span[]} spans */
const length = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);
