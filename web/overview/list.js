// The streams, a page at a time, so that thousands cost no more than a few.

import { get } from "../client/api.js";
import { poll } from "../client/poll.js";
import { button, h, keyedList, set, setText } from "../ui/dom.js";
import { capitalised, number } from "../ui/format.js";
import { segments } from "../ui/segments.js";
import { recall, remember } from "./place.js";
import { COLUMNS, streamRow } from "./row.js";

/** @import { Report } from "../client/types.js" */

const PAGE = 25;
const EVERY_MS = 500;

/** The daemon's query for each filter. */
const FILTERS = new Map([
  ["all", ""],
  ["live", "state=live"],
  ["waiting", "state=waiting"],
  ["ended", "state=ended"],
  ["warnings", "warnings=true"],
]);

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
  const before = recall();
  let filter = FILTERS.has(before.show) ? before.show : "all";
  let page = before.page;
  /** Whether the page was turned, and its top is to come into view. */
  let turned = false;

  const search = h("input", {
    type: "search",
    value: before.search,
    placeholder: "Find a stream or a name",
    "aria-label": "Find a stream or a name",
  });
  const filters = segments(
    "Show",
    [...FILTERS.keys()].map((name) => [capitalised(name), name]),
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
  const place = h("span", { class: "hint", role: "status" });
  const previous = button({}, () => turn(-1), "Previous");
  const next = button({}, () => turn(1), "Next");
  const pager = h("div", { class: "bar pager", hidden: true }, place, previous, next);

  const refresh = poll(async () => {
    // If it fails, the monitor says why.
    if (monitor.ready) await load().catch(() => null);
    return EVERY_MS;
  }, signal);

  /** @param {number} by */
  function turn(by) {
    turned = true;
    turnTo(page + by);
  }

  /** @param {number} wanted */
  function turnTo(wanted) {
    page = Math.max(0, wanted);
    filters.update(filter);
    remember({ search: search.value, show: filter, page });
    refresh();
  }

  function query() {
    const text = new URLSearchParams({ search: search.value.trim() });
    return `${text}&order=state&offset=${page * PAGE}&limit=${PAGE}&${FILTERS.get(filter)}`;
  }

  async function load() {
    const asked = query();
    const [{ streams, total }, troubled] = await Promise.all([
      ask(asked),
      ask("warnings=true&limit=0"),
    ]);
    onAnswer(total > 0 || (await ask("limit=0")).total > 0);
    setText(warned, troubled.total > 0 ? number(troubled.total) : "");
    if (asked !== query() || signal.aborted) return;
    const last = Math.max(0, Math.ceil(total / PAGE) - 1);
    if (page > last) return turnTo(last);
    showRows(streams);
    table.hidden = total === 0;
    none.hidden = total > 0;
    pager.hidden = last === 0;
    set(previous, { "aria-disabled": page === 0 && "true" });
    set(next, { "aria-disabled": page === last && "true" });
    if (turned && card.getBoundingClientRect().top < 0) card.scrollIntoView();
    turned = false;
    const from = page * PAGE;
    setText(place, `${number(from + 1)} to ${number(from + streams.length)} of ${number(total)}`);
  }
  filters.update(filter);

  const bar = h("div", { class: "bar" }, filters.element, search);
  const card = h("section", { class: "card", "aria-label": "Streams" }, bar, table, none, pager);
  return card;
}
