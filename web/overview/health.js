// The engine, its load and the lag.

import { h, setText } from "../ui/dom.js";
import { count, duration, number, percent, sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";
import { sparkline } from "./sparkline.js";

/** @import { Engine } from "../client/types.js" */
/** @import { Notice } from "../ui/notices.js" */

/** What a live stream takes at a latency of 0.5 s or more. */
const HOPS_A_SECOND = 2;

const EMBEDDERS = new Map([
  ["builtin", "the builtin embedder"],
  ["campplus", "CAM++"],
  ["resnet34", "ResNet34"],
]);

/** @param {import("../main.js").Context} context */
export function health({ monitor, signal }) {
  const about = h("p", { class: "hint" });
  const loadChart = sparkline("Load", 1, percent);
  const lagChart = sparkline("Lag", 2, duration);
  const [device, load, lag] = [
    tile("Engine", about),
    tile("Load", loadChart.element),
    tile("Lag", lagChart.element),
  ];
  const notice = notices();

  function update() {
    const { status, history } = monitor;
    const engine = status?.engine;
    loadChart.update(history.map(({ at, load: value }) => ({ at, value })));
    lagChart.update(history.map(({ at, lag: value }) => ({ at, value })));
    notice.update(engine ? remarks(engine) : []);
    setText(about, status ? `Version ${status.version}, up ${duration(status.uptime)}` : "");
    if (!status || !engine) {
      for (const each of [device, load, lag]) each.update("–", "Not running");
      return;
    }
    const models = `${engine.segmentation} and ${EMBEDDERS.get(engine.embedder) ?? engine.embedder}`;
    if (engine.device === "cpu")
      device.update("CPU", `${engine.name}, ${engine.precision}\n${models}`);
    else device.update(engine.name, `${engine.device}, ${engine.precision}\n${models}`);
    const { live, limit } = status.streams;
    const fit = Math.max(1, Math.floor(engine.usable / HOPS_A_SECOND));
    const capacity = `capacity about ${number(fit)}${limit < fit ? `, limit ${number(limit)}` : ""}`;
    load.update(percent(history.at(-1)?.load ?? 0), `${count(live, "live stream")}; ${capacity}`);
    lag.update(duration(status.lag), "From sound to label, in the slowest stream");
  }
  monitor.addEventListener("change", update, { signal });
  update();

  const tiles = h("div", { class: "card tiles" }, device.element, load.element, lag.element);
  return h("section", { class: "health", "aria-label": "Health" }, tiles, notice.element);
}

/**
 * @param {string} title
 * @param {Element} foot
 */
function tile(title, foot) {
  const [figure, caption] = [h("p", { class: "figure" }), h("p", { class: "caption" })];
  return {
    element: h(
      "div",
      { class: "tile" },
      h("h2", { class: "eyebrow" }, title),
      figure,
      caption,
      foot,
    ),
    /**
     * @param {string} value
     * @param {string} text
     */
    update(value, text) {
      setText(figure, value);
      setText(caption, text);
    },
  };
}

/** @param {Engine} engine */
function remarks({ device, fallback, demand, capacity }) {
  /** @type {Notice[]} */
  const found = [];
  if (demand > capacity) {
    const text =
      "The live streams need more than the engine delivers at present, so labels may be late.";
    found.push({ tone: "warning", title: "Over capacity", text });
  }
  if (device === "cpu") {
    const text = sentence(
      fallback ?? "the configuration asks for it. A GPU carries far more streams",
    );
    found.push({ tone: fallback ? "warning" : "info", title: "Running on the CPU", text });
  }
  return found;
}
