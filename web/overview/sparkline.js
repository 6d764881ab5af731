import { HISTORY_MS } from "../client/monitor.js";
import { h, set, setText, svg } from "../ui/dom.js";

/** Readings further apart than this are not joined: nobody was looking in between. */
const GAP_MS = 5000;

/**
 * A small chart of the last two minutes, newest on the right.
 * @param {string} title
 * @param {number} least The top of the scale, which doubles until every value fits.
 * @param {(value: number) => string} format
 */
export function sparkline(title, least, format) {
  const area = svg("path", { class: "area" });
  const line = svg("path", { class: "line" });
  const dot = svg("path", { class: "dot" });
  const chart = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" },
    area,
    line,
    dot,
  );
  const scale = h("span", { "aria-hidden": "true" });
  return {
    element: h("div", { class: "sparkline" }, chart, scale),
    /** @param {{ at: number, value: number }[]} readings */
    update(readings) {
      const peak = Math.max(0, ...readings.map(({ value }) => value));
      const top = least * 2 ** Math.max(0, Math.ceil(Math.log2(peak / least)));
      const now = Date.now();
      /** @type {{ x: number, y: number }[][]} */
      const runs = [];
      readings.forEach(({ at, value }, i) => {
        if (at - (readings[i - 1]?.at ?? 0) > GAP_MS) runs.push([]);
        runs
          .at(-1)
          ?.push({ x: 100 - (100 * (now - at)) / HISTORY_MS, y: 100 - (100 * value) / top });
      });
      const path = (/** @type {{ x: number, y: number }[]} */ run) =>
        `M${run.map(({ x, y }) => `${x.toFixed(2)} ${y.toFixed(1)}`).join("L")}`;
      const filled = runs.map((run) => `${path(run)}V100H${run[0]?.x}Z`);
      const newest = runs.at(-1)?.slice(-1);
      set(area, { d: filled.join("") });
      set(line, { d: runs.map(path).join("") });
      set(dot, { d: newest ? `${path(newest)}h0` : "" });
      set(chart, { "aria-label": `${title} in the last two minutes: at most ${format(peak)}` });
      setText(scale, format(top));
    },
  };
}
