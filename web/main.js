// Puts the page together, and shows the view that the address names.

import { Monitor } from "./client/monitor.js";
import { takeTokenFromAddress } from "./client/token.js";
import { overview } from "./overview/view.js";
import { banner } from "./shell/banner.js";
import { gate } from "./shell/gate.js";
import { header } from "./shell/header.js";
import { streamView } from "./stream/view.js";
import { dock } from "./try/dock.js";
import { dropZone } from "./try/drop.js";
import { Trial } from "./try/trial.js";
import { h } from "./ui/dom.js";
import { voicesView } from "./voices/view.js";

/**
 * What a view works with. `signal` aborts when the view is left.
 * @typedef {{ monitor: Monitor, trial: Trial, signal: AbortSignal }} Context
 */

takeTokenFromAddress();
const monitor = new Monitor();
const trial = new Trial();
const top = header(monitor);
const view = h("div", { class: "view", tabindex: -1 });
let leaving = new AbortController();
/** @type {boolean | undefined} Unknown until the daemon has been asked. */
let locked;

/**
 * @param {Context} context
 * @returns {[title: string, content: Element]}
 */
function route(context) {
  if (locked) return ["Token", gate(monitor)];
  const id = /^#\/streams\/([\w-][\w.-]{0,127})$/.exec(location.hash)?.[1];
  if (id) return [id, streamView(id, context)];
  if (location.hash === "#/voices") return ["Voices", voicesView(context)];
  return ["Overview", overview(context)];
}

function show() {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  const [title, content] = route({ monitor, trial, signal: leaving.signal });
  document.title = `${title} · diarized`;
  view.replaceChildren(content);
  if (locked) view.querySelector("input")?.focus();
}

monitor.addEventListener("change", () => {
  if (locked === (monitor.link === "locked")) return;
  locked = monitor.link === "locked";
  show();
});

addEventListener("hashchange", () => {
  view.focus({ preventScroll: true });
  show();
  scrollTo(0, 0);
});

document.body.append(
  top,
  h("main", {}, banner(monitor), view, dock(trial), dropZone(monitor, trial)),
);
