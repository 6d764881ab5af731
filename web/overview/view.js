// The first view: what this is, whether all is well, and the streams.

import { tryButtons } from "../try/buttons.js";
import { h } from "../ui/dom.js";
import { health } from "./health.js";
import { streamList } from "./list.js";
import { snippets } from "./snippets.js";
import { welcome } from "./welcome.js";

/** @param {import("../main.js").Context} context */
export function overview(context) {
  const { monitor } = context;
  const [list, ways, slot] = [streamList(context, arrange), tryButtons(context), h("div")];
  const intro = welcome(slot);
  const heading = h("div", { class: "heading first" }, h("h1", {}, "Overview"));

  /** @param {boolean} any */
  function arrange(any) {
    intro.hidden = any;
    heading.hidden = list.hidden = !any;
    const home = any ? heading : slot;
    if (ways.parentNode !== home) home.append(ways);
  }
  const counts = monitor.status?.streams;
  arrange(counts !== undefined && counts.live + counts.waiting + counts.ended > 0);

  return h("div", { class: "stack" }, intro, heading, health(context), list, snippets());
}
