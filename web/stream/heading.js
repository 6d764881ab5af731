// A stream's id, state and source, and the downloads of its turns.

import { overviewAddress } from "../overview/place.js";
import { downloads } from "../transcript/downloads.js";
import { STATES, badge } from "../ui/badge.js";
import { h, setText } from "../ui/dom.js";
import { count, source } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** @import { Report } from "../client/types.js" */

/** @param {Report} report */
function facts(report) {
  const { latency, multichannel, min_speakers: least, max_speakers: most } = report.options;
  return [
    source(report),
    multichannel && "a channel for each side",
    least && least === most && count(least, "speaker"),
    `latency ${latency} s`,
  ].filter(Boolean);
}

/**
 * @param {string} id
 * @param {(error: Error | null) => void} downloaded
 */
export function heading(id, downloaded) {
  const state = badge();
  const about = h("p", { class: "hint" });
  const actions = downloads(id, ["RTTM", "JSON"], downloaded);
  const title = h(
    "div",
    {},
    h("a", { class: "back", href: overviewAddress }, icon("back"), "All streams"),
    h("div", { class: "title" }, h("h1", {}, id), state.element),
    about,
  );
  return {
    element: h("div", { class: "heading" }, title, actions),
    /**
     * @param {Report | null} report
     * @param {boolean} known Whether the daemon has the stream.
     */
    update(report, known) {
      actions.hidden = !known;
      state.element.hidden = !report;
      if (report) state.update(STATES[report.state]);
      setText(about, report ? facts(report).join(" · ") : "\u00a0");
    },
  };
}
