// The streams, a page at a time, so that thousands cost the browser no more than a few.

import { button, h, keyedList, setText } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { segments } from "../ui/segments.js";
import { troubles } from "../ui/troubles.js";
import { COLUMNS, streamRow } from "./row.js";

/** @import { Report } from "../client/types.js" */

const PAGE = 25;
const STATE_ORDER = { live: 0, waiting: 1, ended: 2 };

/** @type {(report: Report) => boolean} */
const all = () => true;
/** @type {(report: Report) => boolean} */
const troubled = (report) => report.state !== "ended" && troubles(report).length > 0;

export function streamList() {
  /** @type {Report[]} */
  let reports = [];
  let filter = all;
  let page = 0;

  const search = h("input", {
    type: "search",
    placeholder: "Find a stream or a name",
    "aria-label": "Find a stream or a name",
  });
  const filters = segments(
    "Show",
    [
      ["All", all],
      ["Live", ({ state }) => state === "live"],
      ["Ended", ({ state }) => state === "ended"],
      ["Warnings", troubled],
    ],
    (chosen) => {
      filter = chosen;
      turnTo(0);
    },
  );
  const warned = h("span", { class: "count" });
  filters.element.lastElementChild?.append(warned);
  search.addEventListener("input", () => turnTo(0));

  const body = h("tbody");
  const showRows = keyedList(body, ({ id }) => id, streamRow);
  const heads = COLUMNS.map((title) => h("th", { scope: "col" }, title));
  const table = h("table", { class: "streams" }, h("thead", {}, h("tr", {}, ...heads)), body);
  const none = h("p", { class: "none", hidden: true }, "No stream matches.");
  const place = h("span", { class: "hint" });
  const previous = button({}, () => turnTo(page - 1), "Previous");
  const next = button({}, () => turnTo(page + 1), "Next");
  const pager = h("div", { class: "bar pager", hidden: true }, place, previous, next);

  /** @param {number} wanted */
  function turnTo(wanted) {
    const text = search.value.trim().toLowerCase();
    const has = (/** @type {string | null} */ word) => word?.toLowerCase().includes(text);
    const found = reports.filter(
      (report) =>
        (has(report.id) || report.speakers.some(({ name }) => has(name))) && filter(report),
    );
    const last = Math.max(0, Math.ceil(found.length / PAGE) - 1);
    page = Math.min(wanted, last);
    const [from, to] = [page * PAGE, Math.min(found.length, (page + 1) * PAGE)];
    showRows(found.slice(from, to));
    filters.update(filter);
    table.hidden = found.length === 0;
    none.hidden = found.length > 0;
    pager.hidden = last === 0;
    previous.disabled = page === 0;
    next.disabled = page === last;
    setText(place, `${number(from + 1)} to ${number(to)} of ${number(found.length)}`);
  }
  filters.update(filter);

  const bar = h("div", { class: "bar" }, filters.element, search);
  return {
    element: h("section", { class: "card", "aria-label": "Streams" }, bar, table, none, pager),
    /** @param {Report[]} latest By id. */
    update(latest) {
      reports = latest.sort((a, b) => STATE_ORDER[a.state] - STATE_ORDER[b.state]);
      const warnings = reports.filter(troubled).length;
      setText(warned, warnings > 0 ? number(warnings) : "");
      turnTo(page);
    },
  };
}
