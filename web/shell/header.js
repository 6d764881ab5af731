import { badge } from "../ui/badge.js";
import { h, set } from "../ui/dom.js";

/** @import { Monitor } from "../client/monitor.js" */

/**
 * The name, the views, and the daemon's state in a word.
 * @param {Monitor} monitor
 */
export function header(monitor) {
  const logo = h("img", { src: "page/icon.svg", alt: "", width: 24, height: 24 });
  const overview = h("a", { href: "#/" }, "Overview");
  const voices = h("a", { href: "#/voices" }, "Voices");
  const state = badge();

  function update() {
    const atVoices = location.hash === voices.hash;
    set(overview, { "aria-current": !atVoices && "true" });
    set(voices, { "aria-current": atVoices && "true" });
    if (monitor.link === "connecting") state.update(["wait", "Connecting"]);
    else if (monitor.link === "away") state.update(["wait", "Reconnecting"]);
    else if (monitor.link === "locked") state.update(["over", "Locked"]);
    else if (monitor.status?.download) state.update(["wait", "Downloading"]);
    else state.update(monitor.ready ? ["good", "Ready"] : ["bad", "Not ready"]);
  }
  monitor.addEventListener("change", update);
  addEventListener("hashchange", update);
  update();

  return h(
    "header",
    { class: "top" },
    h("a", { class: "brand", href: "#/" }, logo, h("span", {}, "diarized")),
    h("nav", { "aria-label": "Views" }, overview, voices),
    h("div", { role: "status", "aria-label": "The daemon" }, state.element),
  );
}
