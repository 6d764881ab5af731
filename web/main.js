// Puts the page together, and shows the view that the address names.

import { Monitor } from "./client/monitor.js";
import { takeTokenFromAddress } from "./client/token.js";
import { Sounds } from "./listen/sounds.js";
import { overview } from "./overview/view.js";
import { banner } from "./shell/banner.js";
import { gate } from "./shell/gate.js";
import { header } from "./shell/header.js";
import { streamView } from "./stream/view.js";
import { dock } from "./try/dock.js";
import { dropZone } from "./try/drop.js";
import { Trial } from "./try/trial.js";
import { h } from "./ui/dom.js";
import { keepFocusNearby } from "./ui/focus.js";
import { voicesView } from "./voices/view.js";

/**
 * What a view works with. `signal` aborts when the view is left.
 * @typedef {{ monitor: Monitor, trial: Trial, sounds: Sounds, signal: AbortSignal }} Context
 */

takeTokenFromAddress();
const monitor = new Monitor();
const sounds = new Sounds();
const trial = new Trial(monitor, sounds);
const top = header(monitor);
const view = h("div");
// The dock is at the foot of the screen, but the keyboard comes to it first.
const main = h("main", { tabindex: -1 }, banner(monitor), dock(trial), view);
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
  const [title, content] = route({ monitor, trial, sounds, signal: leaving.signal });
  document.title = `${title} · diarized`;
  view.replaceChildren(content);
  if (locked) view.querySelector("input")?.focus();
}

monitor.addEventListener("change", () => {
  if (locked === monitor.locked) return;
  locked = monitor.locked;
  show();
});

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  show();
  scrollTo(0, 0);
});

main.append(dropZone(monitor, trial));
document.body.append(top, main);
keepFocusNearby();
