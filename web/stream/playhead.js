// The player's place on the timeline.

import { h } from "../ui/dom.js";

/** The part of the view that is left of the playhead when the view has moved to it. */
const LEAD = 0.1;

/**
 * @param {import("../model/viewport.js").Viewport} view
 * @param {import("../listen/player.js").Player} player
 */
export function playhead(view, player) {
  const line = h("span", { hidden: true });
  let picked = player.picked;
  let wasInView = false;
  const inView = () => player.time !== null && player.time >= view.from && player.time <= view.to;

  return {
    element: h("div", { class: "playhead" }, line),
    /** Cheap enough for every drawing. */
    place() {
      if (line.hidden === inView()) line.hidden = !inView();
      line.style.left = `${(100 * ((player.time ?? 0) - view.from)) / view.length}%`;
    },
    /** The view goes to what is picked, and keeps up with the sound unless it was moved away. */
    keepInView() {
      const { time } = player;
      const ranOut = wasInView && player.playing && time !== null && time - view.to < 1000;
      const wanted = player.picked !== picked || (ranOut && time > view.to);
      if (time !== null && wanted && !inView()) view.moveTo(time - LEAD * view.length);
      [picked, wasInView] = [player.picked, inView()];
    },
  };
}
