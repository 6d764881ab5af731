// Who speaks now, with the input's level and the stream's clock.

import { h, keyedList, setText } from "../ui/dom.js";
import { clock, count } from "../ui/format.js";
import { levelMeter } from "../ui/meter.js";
import { speakerTag } from "../ui/speaker.js";

export function nowSpeaking() {
  const title = h("h2", { class: "eyebrow" });
  const speakers = h("div", { class: "speakers" });
  const showSpeakers = keyedList(speakers, ({ speaker }) => speaker, speakerTag);
  const instead = h("p");
  const meters = h("div", { class: "levels" });
  const showMeters = keyedList(meters, ({ label }) => label, labelledMeter);
  const time = h("p", { class: "clock" });
  return {
    element: h(
      "div",
      { class: "now" },
      h("div", { class: "who" }, title, speakers, instead),
      meters,
      time,
    ),
    /**
     * @param {import("../model/conversation.js").Conversation} conversation
     * @param {import("../client/types.js").Report | null} report Null while it is not to be had.
     */
    update({ speaking, names, lanes, labelled, ended }, report) {
      const live = report?.state === "live" && !ended;
      const ids = live ? [...speaking.keys()] : [];
      showSpeakers(ids.map((speaker) => ({ speaker, name: names.get(speaker) })));
      setText(title, live ? "Speaking now" : ended ? "Final labels" : "So far");
      instead.hidden = ids.length > 0;
      instead.className = live ? "quiet" : "";
      setText(instead, live ? "Nobody" : count(lanes.size, "speaker"));
      setText(time, clock(labelled));
      if (!live) showMeters([]);
      else if (report.inputs.length < 2) showMeters([{ label: "Level", level: report.level }]);
      else
        showMeters(report.inputs.map((input) => ({ label: input.wanted, level: input.level_db })));
    },
  };
}

/** @typedef {{ label: string, level: number | null }} Level */

/** @param {Level} input */
function labelledMeter({ label }) {
  const meter = levelMeter(label);
  return {
    element: h(
      "div",
      {},
      h("span", { class: "hint", "aria-hidden": "true" }, label),
      meter.element,
    ),
    /** @param {Level} now */
    update: ({ level }) => meter.update(level),
  };
}
