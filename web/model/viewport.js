// Which part of a conversation the timeline shows, in milliseconds.

/** The shortest stretch that can fill the timeline. */
const MIN_SPAN = 5000;
/** The part of the width left free after the newest label while the stream goes on. */
const HEADROOM = 0.04;

export class Viewport {
  /** How much time is shown. `Infinity` is the whole meeting. */
  span = 60_000;
  /** @type {number | null} Where the view begins, or null while it follows the newest labels. */
  start = null;
  /** The earliest time that has labels. */
  first = 0;
  /** The latest. */
  edge = 0;
  /** Whether the edge will move no further. */
  final = false;

  /** The span that shows everything. */
  get whole() {
    return Math.max(MIN_SPAN, (this.edge - this.first) / (1 - this.#headroom));
  }

  get length() {
    return this.span === Infinity ? this.whole : this.span;
  }

  get from() {
    return Math.max(this.first, Math.min(this.start ?? Infinity, this.#latestStart));
  }

  /** Where the view ends while it follows. */
  get last() {
    return this.#latestStart + this.length;
  }

  get to() {
    return this.from + this.length;
  }

  /**
   * Equal for views that differ by less than half a pixel.
   * @param {number} width
   */
  looks(width) {
    const steps = (2 * width) / this.length;
    return [Math.log(this.length) * 2 * width, this.from * steps, this.edge * steps]
      .map(Math.round)
      .join();
  }

  /** @param {number} start At or past the latest possible one, the view follows again. */
  moveTo(start) {
    const clamped = Math.max(this.first, start);
    this.start = clamped >= this.#latestStart ? null : clamped;
  }

  /**
   * Changes the span. A view that follows goes on following.
   * @param {number} span
   * @param {number} [anchor] The place that stays still: 0 is the left side and 1 the right.
   */
  show(span, anchor = 0.5) {
    const still = this.from + this.length * anchor;
    this.span = span;
    if (this.start !== null) this.moveTo(still - this.length * anchor);
  }

  /**
   * @param {number} factor Above 1 shows more.
   * @param {number} [anchor] As for `show`.
   */
  zoom(factor, anchor) {
    const span = Math.max(MIN_SPAN, this.length * factor);
    if (anchor !== undefined) this.start = this.from;
    this.show(factor > 1 && span >= this.whole ? Infinity : span, anchor);
  }

  get #headroom() {
    return this.final ? 0 : HEADROOM;
  }

  get #latestStart() {
    return this.span === Infinity ? this.first : this.edge - this.span * (1 - this.#headroom);
  }
}
