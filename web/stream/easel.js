// The timeline's canvases. Each is sharp at the screen's density, has pixels only while it is on
// the screen, and is painted again only when that would change it.

import { h } from "../ui/dom.js";

/**
 * A cleared canvas, in CSS pixels.
 * @typedef {object} Sheet
 * @property {CanvasRenderingContext2D} pen
 * @property {number} width
 * @property {number} height
 * @property {(property: string) => string} style A CSS property of the canvas.
 */

/**
 * @typedef {object} Entry
 * @property {(sheet: Sheet) => void} painter
 * @property {(width: number) => string} looks Changes whenever the painting would.
 * @property {string} painted How it looked when it was last painted.
 * @property {boolean} seen
 * @property {number} width
 * @property {number} height
 * @property {Map<string, string>} styles
 */

export class Easel {
  /** @type {Map<Element, Entry>} */
  #canvases = new Map();
  #sizes;
  #sights;

  /**
   * @param {() => void} redraw Asks for a call of `paint`.
   * @param {AbortSignal} signal
   */
  constructor(redraw, signal) {
    /**
     * @param {Element} canvas
     * @param {Partial<Entry>} change
     */
    const amend = (canvas, change) => {
      Object.assign(this.#canvases.get(canvas) ?? {}, change, { painted: "" });
      redraw();
    };
    this.#sizes = new ResizeObserver((changes) => {
      for (const { target, contentRect } of changes) {
        const { width, height } = contentRect;
        amend(target, { width, height, styles: new Map() });
      }
    });
    this.#sights = new IntersectionObserver(
      (changes) => changes.forEach((each) => amend(each.target, { seen: each.isIntersecting })),
      { rootMargin: "200px" },
    );
    const restyle = () =>
      this.#canvases.forEach((_, canvas) => amend(canvas, { styles: new Map() }));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle, { signal });
    signal.addEventListener("abort", () => {
      this.#sizes.disconnect();
      this.#sights.disconnect();
    });
  }

  /**
   * A new canvas, which is let go once it has left the page.
   * @param {Entry["painter"]} painter
   * @param {Entry["looks"]} looks
   */
  add(painter, looks) {
    const canvas = h("canvas", { "aria-hidden": "true", width: 0, height: 0 });
    const blank = { seen: false, width: 0, height: 0, painted: "", styles: new Map() };
    this.#canvases.set(canvas, { painter, looks, ...blank });
    this.#sizes.observe(canvas);
    this.#sights.observe(canvas);
    return canvas;
  }

  paint() {
    for (const [canvas, entry] of this.#canvases) {
      if (!canvas.isConnected) {
        this.#canvases.delete(canvas);
        this.#sizes.unobserve(canvas);
        this.#sights.unobserve(canvas);
        continue;
      }
      const state = `${devicePixelRatio} ${entry.looks(entry.width)}`;
      if (entry.painted === state) continue;
      entry.painted = state;
      paintOne(/** @type {HTMLCanvasElement} */ (canvas), entry);
    }
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Entry} entry
 */
function paintOne(canvas, { painter, seen, width, height, styles }) {
  const density = seen ? devicePixelRatio : 0;
  const [columns, rows] = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== columns) canvas.width = columns;
  if (canvas.height !== rows) canvas.height = rows;
  const pen = columns > 0 && canvas.getContext("2d");
  if (!pen) return;
  pen.setTransform(density, 0, 0, density, 0, 0);
  pen.clearRect(0, 0, width, height);
  /** @param {string} property */
  const style = (property) => {
    const value = styles.get(property) ?? getComputedStyle(canvas).getPropertyValue(property);
    styles.set(property, value);
    return value;
  };
  painter({ pen, width, height, style });
}
