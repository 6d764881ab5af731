import { Arrivals } from "../client/arrivals.js";
import { STATES, badge } from "../ui/badge.js";
import { h, keyedList, setText } from "../ui/dom.js";
import { clock, count, source } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { levelMeter } from "../ui/meter.js";
import { speakerTag } from "../ui/speaker.js";
import { troubles } from "../ui/troubles.js";

/** @import { Report } from "../client/types.js" */

export const COLUMNS = ["Stream", "Speaking", "Level", "Length", "State"];

/**
 * One stream of the list. The whole row is its link.
 * @param {Report} first
 */
export function streamRow({ id }) {
  const origin = h("span", { class: "hint" });
  const troubleText = h("span");
  const trouble = h("span", { class: "trouble" }, icon("warning"), troubleText);
  const speakers = h("span", { class: "speakers" });
  const showSpeakers = keyedList(speakers, ({ speaker }) => `${speaker}`, speakerTag);
  const silent = h("span", { class: "quiet" });
  const level = levelMeter(`Level of ${id}`);
  const length = h("td", { class: "length" });
  const state = badge();
  const arrivals = new Arrivals();
  return {
    element: h(
      "tr",
      {},
      h("th", { scope: "row" }, h("a", { href: `#/streams/${id}` }, id), origin, trouble),
      h("td", { class: "who" }, speakers, silent),
      h("td", { class: "level" }, level.element),
      length,
      h("td", { class: "state" }, state.element),
    ),
    /** @param {Report} report */
    update(report) {
      const titles = troubles(report).map(({ title }) => title);
      const live = report.state === "live";
      const paused = arrivals.paused(report);
      const speaking = live && !paused ? report.speakers.filter((each) => each.speaking) : [];
      const heard = report.speakers.length;
      setText(origin, source(report));
      trouble.hidden = titles.length === 0;
      setText(troubleText, titles.join(", "));
      showSpeakers(speaking);
      silent.hidden = speaking.length > 0;
      const who = live || heard === 0 ? "Nobody" : `${count(heard, "speaker")} in all`;
      setText(silent, paused ? "No audio is coming" : who);
      level.element.hidden = !live || paused;
      level.update(report.level);
      setText(length, clock(report.received * 1000));
      state.update(STATES[report.state]);
    },
  };
}
