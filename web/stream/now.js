// Who speaks now, or where the player is, with the input's level and the stream's clock.

import { misfits } from "../listen/sounds.js";
import { button, fileButton, h, keyedList, setText } from "../ui/dom.js";
import { clock, count } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { levelMeter } from "../ui/meter.js";
import { speakerTag } from "../ui/speaker.js";

/** @import { Report } from "../client/types.js" */

/**
 * @param {import("../model/conversation.js").Conversation} conversation
 * @param {import("../listen/player.js").Player} player
 * @param {(file: File) => void} attach
 */
export function nowSpeaking(conversation, player, attach) {
  const title = h("h2", { class: "eyebrow" });
  const speakers = h("div", { class: "speakers" });
  const showSpeakers = keyedList(speakers, ({ speaker }) => `${speaker}`, speakerTag);
  const instead = h("p");
  const meters = h("div", { class: "levels" });
  const showMeters = keyedList(meters, ({ label }) => label, labelledMeter);
  const time = h("p", { class: "clock" });
  const toggle = button({}, () => (player.playing ? player.pause() : player.resume()));
  const purpose = h("span");
  const add = fileButton(attach, icon("file"), purpose);
  add.title = "To listen to the turns. The file stays in this tab.";

  /** @param {Report | null} report */
  function listen(report) {
    const verb = player.playing ? "Pause" : "Listen";
    if (toggle.textContent !== verb) {
      toggle.replaceChildren(icon(player.playing ? "pause" : "play"), verb);
    }
    toggle.hidden = !player.sound || conversation.lanes.size === 0;
    const wanted = !player.sound || player.failure || (report && misfits(player.sound, report));
    add.hidden = !wanted || report?.state !== "ended" || conversation.lanes.size === 0;
    setText(purpose, player.sound ? "Another file" : "Add the recording");
  }

  return {
    element: h(
      "div",
      { class: "now" },
      h("div", { class: "who" }, title, speakers, instead),
      meters,
      h("div", { class: "actions" }, toggle, add),
      time,
    ),
    /**
     * @param {Report | null} report Null while it is not to be had.
     * @param {boolean} paused Whether it is live, and no audio comes.
     */
    update(report, paused) {
      const { speaking, names, lanes, labelled, ended } = conversation;
      const live = report?.state === "live" && !ended && !paused;
      const at = player.playing ? player.time : null;
      const heard = at !== null && conversation.turns(at, at + 1, Infinity);
      const ids = heard ? heard.map((turn) => turn.speaker) : live ? [...speaking.keys()] : [];
      const still = ended ? "Final labels" : paused ? "No audio is coming" : "So far";
      showSpeakers(ids.map((speaker) => ({ speaker, name: names.get(speaker) })));
      setText(title, heard ? "You hear" : live ? "Speaking now" : still);
      instead.hidden = ids.length > 0;
      instead.className = live || heard ? "quiet" : "";
      setText(instead, live || heard ? "Nobody" : count(lanes.size, "speaker"));
      setText(time, clock(at ?? labelled));
      showMeters(live ? levels(report) : []);
      listen(report);
    },
  };
}

/** @typedef {{ label: string, level: number | null }} Level */

/**
 * @param {Report} report
 * @returns {Level[]}
 */
const levels = ({ inputs, level }) =>
  inputs.length < 2
    ? [{ label: "Level", level }]
    : inputs.map((input) => ({ label: input.wanted, level: input.level_db }));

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
