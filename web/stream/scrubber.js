// The whole meeting in small, with a frame round the part in view. It is the timeline's scroll bar.

import { h, set } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { hueProperty } from "../ui/speaker.js";
import { amounts } from "./paint.js";

/** @import { Conversation } from "../model/conversation.js" */
/** @import { Viewport } from "../model/viewport.js" */
/** @import { Easel, Sheet } from "./easel.js" */

/** @type {Map<string, (view: Viewport) => void>} */
const KEYS = new Map([
  ["ArrowLeft", (view) => view.moveTo(view.from - view.length / 10)],
  ["ArrowRight", (view) => view.moveTo(view.from + view.length / 10)],
  ["PageUp", (view) => view.moveTo(view.from - view.length)],
  ["PageDown", (view) => view.moveTo(view.from + view.length)],
  ["Home", (view) => view.moveTo(0)],
  ["End", (view) => view.moveTo(Infinity)],
]);

/**
 * @param {Conversation} conversation
 * @param {Viewport} view
 * @param {Easel} easel
 * @param {(move: () => void) => void} steer
 */
export function scrubber(conversation, view, easel, steer) {
  const extent = () => Math.max(view.length, view.last - view.first);
  const frame = h("span", { class: "frame" });

  /** @param {Sheet} sheet */
  function paint({ pen, width, height, style }) {
    const { speakers, lanes } = conversation;
    const tall = Math.min(5, (height - 8) / speakers.length);
    speakers.forEach((speaker, row) => {
      const top = (height - tall * speakers.length) / 2 + row * tall;
      pen.fillStyle = style(hueProperty(speaker));
      for (const [x, amount] of amounts(
        lanes.get(speaker)?.all ?? [],
        view.first,
        extent(),
        width,
      )) {
        // The root keeps a small share of a long meeting visible.
        pen.globalAlpha = Math.min(1, Math.sqrt(amount));
        pen.fillRect(x, top, 4, tall * 0.75);
      }
    });
    pen.globalAlpha = 1;
  }

  const element = h(
    "div",
    { class: "scrubber", role: "slider", tabindex: 0, "aria-label": "Place in the meeting" },
    easel.add(paint, () => `${conversation.version} ${Math.round(extent() / 1000)}`),
    frame,
  );

  /** @param {PointerEvent} event */
  function centre({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    steer(() => view.moveTo(view.first + ((clientX - left) / width) * extent() - view.length / 2));
  }
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    centre(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) centre(event);
  });
  element.addEventListener("keydown", (event) => {
    const move = KEYS.get(event.key);
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    steer(() => move(view));
  });

  return {
    element,
    /** Moves the frame. Cheap enough for every drawing. */
    place() {
      frame.style.left = `${((100 * (view.from - view.first)) / extent()).toFixed(1)}%`;
      frame.style.width = `${((100 * view.length) / extent()).toFixed(1)}%`;
    },
    /** Tells assistive technology where the view is. */
    describe() {
      set(element, {
        "aria-valuemin": Math.floor(view.first / 1000),
        "aria-valuemax": Math.floor(view.edge / 1000),
        "aria-valuenow": Math.floor(view.from / 1000),
        "aria-valuetext": `${clock(view.from)} to ${clock(Math.min(view.to, view.edge))}`,
      });
    },
  };
}
