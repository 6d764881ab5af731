// A stream's id, state and source, and its downloads.

import { request, streamPath } from "../client/api.js";
import { STATES, badge } from "../ui/badge.js";
import { button, h, setText } from "../ui/dom.js";
import { source } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** Long enough for a browser to begin saving. */
const KEEP_DOWNLOAD_MS = 60_000;

/**
 * Fetches the turns and saves them. A plain link would put the token in the browser's history.
 * @param {string} id
 * @param {string} format
 */
async function download(id, format) {
  const response = await request(`${streamPath(id)}/turns?format=${format}`);
  const href = URL.createObjectURL(new Blob([await response.blob()]));
  h("a", { href, download: `${id}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

/**
 * @param {string} id
 * @param {(error: Error | null) => void} downloaded
 */
export function heading(id, downloaded) {
  const state = badge();
  const about = h("p", { class: "hint" });
  const buttons = ["RTTM", "JSON"].map((format) => {
    const save = () => download(id, format.toLowerCase()).then(() => downloaded(null), downloaded);
    return button({ "aria-label": `Download ${format}` }, save, icon("download"), format);
  });
  const actions = h("div", { class: "actions" }, ...buttons);
  const title = h(
    "div",
    {},
    h("a", { class: "back", href: "#/" }, icon("back"), "All streams"),
    h("div", { class: "title" }, h("h1", {}, id), state.element),
    about,
  );
  return {
    element: h("div", { class: "heading" }, title, actions),
    /**
     * @param {import("../client/types.js").Report | null} report
     * @param {boolean} known Whether the daemon has the stream.
     */
    update(report, known) {
      actions.hidden = !known;
      state.element.hidden = !report;
      if (report) state.update(STATES[report.state]);
      setText(about, report ? `${source(report)} · latency ${report.options.latency} s` : "\u00a0");
    },
  };
}
