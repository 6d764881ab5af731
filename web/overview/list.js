// The streams, a page at a time, so that thousands cost no more than a few.

import { get } from "../client/api.js";
import { poll } from "../client/poll.js";
import { button, h, keyedList, setText } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { segments } from "../ui/segments.js";
import { COLUMNS, streamRow } from "./row.js";

/** @import { Report } from "../client/types.js" */

const PAGE = 25;
const EVERY_MS = 500;

/**
 * @param {string} query
 * @returns {Promise<{ streams: Report[], total: number }>}
 */
const ask = (query) => get(`v1/streams?${query}`);

/**
 * @param {import("../main.js").Context} context
 * @param {(any: boolean) => void} onAnswer Is told whether the daemon has any stream at all.
 */
export function streamList({ monitor, signal }, onAnswer) {
  let filter = "";
  let page = 0;

  const search = h("input", {
    type: "search",
    placeholder: "Find a stream or a name",
    "aria-label": "Find a stream or a name",
  });
  const filters = segments(
    "Show",
    [
      ["All", ""],
      ["Live", "state=live"],
      ["Ended", "state=ended"],
      ["Warnings", "warnings=true"],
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

  const refresh = poll(async () => {
    // If it fails, the monitor says why.
    if (monitor.ready) await load().catch(() => null);
    return EVERY_MS;
  }, signal);

  /** @param {number} wanted */
  function turnTo(wanted) {
    page = Math.max(0, wanted);
    filters.update(filter);
    refresh();
  }

  function query() {
    const text = new URLSearchParams({ search: search.value.trim() });
    return `${text}&order=state&offset=${page * PAGE}&limit=${PAGE}&${filter}`;
  }

  async function load() {
    const asked = query();
    const [{ streams, total }, troubled] = await Promise.all([
      ask(asked),
      ask("warnings=true&limit=0"),
    ]);
    onAnswer(total > 0 || (await ask("limit=0")).total > 0);
    setText(warned, troubled.total > 0 ? number(troubled.total) : "");
    if (asked !== query()) return;
    const last = Math.max(0, Math.ceil(total / PAGE) - 1);
    if (page > last) return turnTo(last);
    showRows(streams);
    table.hidden = total === 0;
    none.hidden = total > 0;
    pager.hidden = last === 0;
    previous.disabled = page === 0;
    next.disabled = page === last;
    const from = page * PAGE;
    setText(place, `${number(from + 1)} to ${number(from + streams.length)} of ${number(total)}`);
  }
  filters.update(filter);

  const bar = h("div", { class: "bar" }, filters.element, search);
  return h("section", { class: "card", "aria-label": "Streams" }, bar, table, none, pager);
}
