// Draws the axis and the lanes.

import { clock } from "../ui/format.js";

/** @import { Span, Spans } from "../model/spans.js" */
/** @import { Viewport } from "../model/viewport.js" */
/** @import { Sheet } from "./easel.js" */

/** The steps between ticks, in seconds. Past the last they double. */
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600];
const TICKS_APART = 72;
/** Past a second to the pixel most turns are too thin to see, so a lane shows how much was said. */
const MAX_MS_A_PIXEL = 1000;
const COLUMN = 4;
const BAR_HEIGHT = 24;
const HATCH_APART = 6;

/**
 * @param {Viewport} view
 * @param {number} width
 */
export const showsTurns = ({ length }, width) => length / width <= MAX_MS_A_PIXEL;

/** @param {Sheet} sheet */
const middle = ({ height, style }) => (height + Number(style("--headroom"))) / 2;

/**
 * @param {Viewport} view
 * @param {number} width
 * @returns {{ time: number, x: number }[]}
 */
function ticks({ from, to, length }, width) {
  const least = (length * TICKS_APART) / width / 1000;
  const step =
    1000 *
    (STEPS.find((each) => each >= least) ?? 43_200 * 2 ** Math.ceil(Math.log2(least / 43_200)));
  const found = [];
  for (let time = Math.floor(from / step) * step; time < to; time += step) {
    found.push({ time, x: ((time - from) / length) * width });
  }
  return found;
}

/**
 * @param {Sheet} sheet
 * @param {Viewport} view
 */
export function paintAxis({ pen, width, height, style }, view) {
  pen.font = `11px ${style("font-family")}`;
  for (const { time, x } of ticks(view, width)) {
    const text = clock(time);
    // A label fades out at either side instead of being cut.
    const room = Math.min(x + 6, width - x - 6 - pen.measureText(text).width);
    pen.fillStyle = style("--line");
    pen.fillRect(x, height - 18, 1, 18);
    pen.globalAlpha = Math.max(0, Math.min(1, room / 6));
    pen.fillStyle = style("--quiet");
    pen.fillText(text, x + 6, height - 7);
    pen.globalAlpha = 1;
  }
}

/**
 * @param {Sheet} sheet
 * @param {Viewport} view
 * @param {Spans} turns
 * @param {Spans} overlap
 */
export function paintLane(sheet, view, turns, overlap) {
  const { pen, width, height, style } = sheet;
  const { from, to, length, edge } = view;
  pen.fillStyle = style("--line");
  for (const { x } of ticks(view, width)) pen.fillRect(x, 0, 1, height);

  /** @param {number} time */
  const place = (time) =>
    Math.max(-20, Math.min(width + 20, ((Math.min(time, edge) - from) / length) * width));
  const shown = (/** @type {Spans} */ spans) => spans.within(from, Math.min(to, edge));
  if (!showsTurns(view, width)) {
    paintAmounts(sheet, shown(turns), from, length);
  } else {
    const placed = (/** @type {Spans} */ spans) =>
      shown(spans).map(([start, end]) => /** @type {Span} */ ([place(start), place(end)]));
    paintTurns(sheet, placed(turns), placed(overlap));
  }
  if (!view.final) {
    pen.fillStyle = style("--ink");
    pen.fillRect(place(edge), 0, 1.5, height);
  }
}

/**
 * A bar for each turn. Overlap is a band across all lanes, and hatching on the bars in it.
 * @param {Sheet} sheet
 * @param {Span[]} turns In pixels.
 * @param {Span[]} overlaps In pixels.
 */
function paintTurns(sheet, turns, overlaps) {
  const { pen, height, style } = sheet;
  const top = middle(sheet) - BAR_HEIGHT / 2;
  pen.fillStyle = style("--band");
  for (const [left, right] of overlaps) pen.fillRect(left, 0, right - left, height);

  pen.fillStyle = style("--hue");
  for (const [left, right] of turns) {
    pen.beginPath();
    pen.roundRect(
      left,
      top,
      Math.max(1, right - left),
      BAR_HEIGHT,
      Math.min(5, (right - left) / 2),
    );
    pen.fill();
  }

  pen.strokeStyle = style("--hatch");
  pen.lineWidth = 1.5;
  for (const [left, right] of overlaps) {
    if (right - left < 2) continue;
    const inside = turns.filter(([start, end]) => start < right && end > left);
    if (inside.length === 0) continue;
    pen.save();
    pen.beginPath();
    for (const [start, end] of inside) {
      pen.rect(
        Math.max(start, left),
        top,
        Math.min(end, right) - Math.max(start, left),
        BAR_HEIGHT,
      );
    }
    pen.clip();
    pen.beginPath();
    for (let x = left - BAR_HEIGHT; x < right; x += HATCH_APART) {
      pen.moveTo(x, top + BAR_HEIGHT);
      pen.lineTo(x + BAR_HEIGHT, top);
    }
    pen.stroke();
    pen.restore();
  }
}

/**
 * Columns as tall as the part of their time that the turns fill.
 * @param {Sheet} sheet
 * @param {Span[]} turns
 * @param {number} from
 * @param {number} length
 */
function paintAmounts(sheet, turns, from, length) {
  const { pen, width, style } = sheet;
  pen.fillStyle = style("--hue");
  for (const [x, amount] of amounts(turns, from, length, width)) {
    const tall = Math.max(2, amount * (BAR_HEIGHT + 6));
    pen.fillRect(x, middle(sheet) - tall / 2, COLUMN - 1, tall);
  }
}

/**
 * How much of each column's time the turns fill. Columns are fixed to the stream's clock, so they
 * slide as the view moves and do not flicker.
 * @param {Span[]} turns
 * @param {number} from
 * @param {number} length
 * @param {number} width
 * @returns {[x: number, amount: number][]} Without the empty ones.
 */
export function amounts(turns, from, length, width) {
  const step = (length / width) * COLUMN;
  const first = Math.floor(from / step);
  const filled = new Float64Array(Math.ceil(width / COLUMN) + 1);
  for (const [start, end] of turns) {
    const [left, right] = [
      Math.max(0, start / step - first),
      Math.min(filled.length, end / step - first),
    ];
    for (let i = Math.floor(left); i < right; i++) {
      filled[i] = (filled[i] ?? 0) + Math.min(right, i + 1) - Math.max(left, i);
    }
  }
  const offset = (first - from / step) * COLUMN;
  return [...filled].flatMap((amount, i) => (amount > 0 ? [[offset + i * COLUMN, amount]] : []));
}
