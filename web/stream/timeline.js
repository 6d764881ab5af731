// The timeline: an axis, a lane for each speaker, and the means to move through the meeting.
// It draws only while something moves, and then only what is on the screen.

import { Viewport } from "../model/viewport.js";
import { button, h, set, setText } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { segments } from "../ui/segments.js";
import { Easel } from "./easel.js";
import { CLICK_PIXELS, gestures } from "./gestures.js";
import { lanes } from "./lanes.js";
import { paintAxis, showsTurns } from "./paint.js";
import { playhead } from "./playhead.js";
import { scrubber } from "./scrubber.js";

/** @import { Conversation } from "../model/conversation.js" */

/** Labels come a hop at a time, and the edge glides to each over about as long. */
const GLIDE_MS = 550;
/** The controls and the list follow the view this often at most, so that scrolling stays cheap. */
const SETTLE_MS = 150;

const ZOOM_KEYS = new Map([
  ["+", 1 / 2],
  ["=", 1 / 2],
  ["-", 2],
]);

/** @type {[string, number][]} */
const SPANS = [
  ["1 min", 60_000],
  ["5 min", 300_000],
  ["30 min", 1_800_000],
  ["Whole", Infinity],
];

/**
 * @param {Conversation} conversation
 * @param {object} around
 * @param {AbortSignal} around.signal
 * @param {(speaker: string) => void} around.rename
 * @param {import("../listen/player.js").Player} around.player
 * @param {(time: number) => void} around.steered Is told where the user has gone: `Infinity` is the newest.
 */
export function timeline(conversation, { signal, rename, player, steered }) {
  const view = new Viewport();
  const still = matchMedia("(prefers-reduced-motion: reduce)");
  const easel = new Easel(redraw, signal);
  let glide = { from: 0, to: 0, began: 0 };
  let [frame, settling, version, touched] = [0, 0, -1, false];
  /** Whether the user has moved the view since `steered` was told. */
  let moved = false;

  /** @param {() => void} move What the user does to the view. */
  function steer(move) {
    const before = view.start;
    touched = true;
    move();
    moved ||= view.start !== before && view.span !== Infinity;
    redraw();
  }

  const axis = easel.add(
    (sheet) => paintAxis(sheet, view),
    (width) => view.looks(width),
  );
  const rows = lanes(conversation, view, easel, rename);
  const none = h("p", { class: "none" });
  const head = playhead(view, player);
  const scale = h("div", { class: "axis" }, axis);
  const plot = h("div", { class: "plot" }, scale, rows.element, head.element);
  const map = scrubber(conversation, view, easel, steer);
  const zoom = segments("Time shown", SPANS, (span) => steer(() => view.show(span)));
  const follow = button({}, () => steer(() => view.moveTo(Infinity)), icon("forward"), "Latest");
  const key = h("span", { class: "hint key" }, "Overlap");
  const [plus, minus] = [h("kbd", {}, "+"), h("kbd", {}, "-")];
  const keys = h("span", { class: "zoom-keys" }, plus, " and ", minus, " zoom");
  const tip = h("span", { class: "hint tip" }, "Select a speaker to name them", keys);
  const controls = h("div", { class: "bar" }, tip, key, zoom.element, follow);
  const chart = h(
    "div",
    { class: "chart", hidden: true, tabindex: -1 },
    plot,
    map.element,
    controls,
  );
  set(map.element, { "aria-description": "Plus and minus zoom" });
  gestures(plot, axis, view, steer, pick);
  chart.addEventListener("keydown", (event) => {
    const factor = ZOOM_KEYS.get(event.key);
    if (factor && !event.ctrlKey && !event.metaKey) steer(() => view.zoom(factor));
  });
  player.addEventListener("change", () => {
    head.keepInView();
    redraw();
  });

  /**
   * Plays the turn at a time, or else all from there on.
   * @param {number} time
   * @param {string | undefined} speaker
   */
  function pick(time, speaker) {
    const slack = (CLICK_PIXELS * view.length) / axis.clientWidth;
    const lane = conversation.lanes.get(speaker ?? "");
    const turn = lane?.within(time, time + 1)[0] ?? lane?.within(time - slack, time + slack)[0];
    if (turn) player.pick({ speaker, start: turn[0], end: turn[1] });
    else if (time < view.edge) player.pick({ start: Math.max(0, time), end: Infinity });
  }

  function redraw() {
    if (!signal.aborted) frame ||= requestAnimationFrame(draw);
  }

  function draw() {
    frame = 0;
    const done = Math.min(1, (performance.now() - glide.began) / GLIDE_MS);
    view.edge = glide.from + (glide.to - glide.from) * done;
    easel.paint();
    map.place();
    head.place();
    if (done < 1 || (player.playing && !still.matches)) redraw();
    settling ||= setTimeout(settle, SETTLE_MS);
  }

  function settle() {
    settling = 0;
    key.hidden = !showsTurns(view, axis.clientWidth);
    zoom.update(view.span);
    set(follow, { "aria-disabled": view.start === null && "true" });
    map.describe();
    if (moved) steered(view.start ?? Infinity);
    moved = false;
  }

  return {
    element: h("div", { class: "timeline" }, none, chart),
    update() {
      if (version === conversation.version) return;
      const { labelled, keptFrom, ended } = conversation;
      if (labelled !== glide.to) {
        const jump = still.matches || ended || glide.to === 0 || labelled < view.edge;
        glide = { from: jump ? labelled : view.edge, to: labelled, began: performance.now() };
      }
      if (ended && !touched) view.span = Infinity;
      view.first = keptFrom;
      view.final = ended !== null;
      version = conversation.version;
      rows.update();
      chart.hidden = conversation.lanes.size === 0;
      none.hidden = conversation.lanes.size > 0;
      setText(none, ended ? "Nobody spoke." : "Listening. Each voice gets a lane of its own here.");
      redraw();
    },
  };
}
