import { svg } from "./dom.js";

/** Strokes on a grid of 20 by 20. */
const PATHS = {
  back: "M12 5l-5 5 5 5",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  down: "M5 7.5l5 5 5-5",
  download: "M10 3.5v9m-3.5-3.5l3.5 3.5 3.5-3.5M4 16.5h12",
  file: "M10 12.5v-9M6.5 7L10 3.5 13.5 7M4 12.5v4h12v-4",
  forward: "M4.5 5l5 5-5 5M10.5 5l5 5-5 5",
  info: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM10 9.5v4M10 6.6v.1",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 016 0v3",
  microphone: "M7.5 5a2.5 2.5 0 015 0v4.5a2.5 2.5 0 01-5 0zM4.5 9.5a5.5 5.5 0 0011 0M10 15v2.5",
  pause: "M7 4.5v11M13 4.5v11",
  pencil: "M4 16l.8-3.6 8.7-8.7 2.8 2.8-8.7 8.7z",
  play: "M6.5 4.5l9 5.5-9 5.5z",
  plus: "M10 4.5v11M4.5 10h11",
  tab: "M2.5 15.5v-11h7l1.5 3h6.5v8zM2.5 7.5H11",
  undo: "M7 4.5L3.5 8 7 11.5M3.5 8h9a4 4 0 010 8H9",
  voice: "M3 9v2M6.5 6v8M10 3v14M13.5 7v6M17 9v2",
  warning: "M10 3l7.5 13.5h-15zM10 8.5v3.2M10 14v.1",
};

/** @typedef {keyof typeof PATHS} IconName */

/**
 * An ornament: its meaning always stands beside it as text.
 * @param {IconName} name
 */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
