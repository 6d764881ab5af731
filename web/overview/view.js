// The first view: what this is, whether all is well, and the streams.

import { get } from "../client/api.js";
import { poll } from "../client/poll.js";
import { tryButtons } from "../try/buttons.js";
import { h } from "../ui/dom.js";
import { health } from "./health.js";
import { streamList } from "./list.js";
import { snippets } from "./snippets.js";
import { welcome } from "./welcome.js";

/** @import { Report } from "../client/types.js" */

/** The list is asked for twice a second, and less often as it grows: every 5 s at 5,000 streams. */
const pauseFor = (/** @type {number} */ streams) => Math.max(500, streams);

/** @param {import("../main.js").Context} context */
export function overview(context) {
  const { monitor, signal } = context;
  const [list, intro, code] = [streamList(), welcome(context), snippets()];
  const heading = h("div", { class: "heading" }, h("h1", {}, "Overview"), tryButtons(context));

  /** @param {boolean} any */
  function arrange(any) {
    intro.hidden = code.hidden = any;
    heading.hidden = list.element.hidden = !any;
  }
  const counts = monitor.status?.streams;
  arrange(counts !== undefined && counts.live + counts.waiting + counts.ended > 0);

  poll(async () => {
    /** @type {{ streams: Report[] } | null} The monitor says why not. */
    const answer = monitor.ready ? await get("v1/streams").catch(() => null) : null;
    if (answer) {
      list.update(answer.streams);
      arrange(answer.streams.length > 0);
    }
    return pauseFor(answer?.streams.length ?? 0);
  }, signal);

  return h("div", { class: "stack" }, intro, heading, health(context), list.element, code);
}
