// Each speaker's share of the talk.

import { h, keyedList, setText } from "../ui/dom.js";
import { duration, percent } from "../ui/format.js";
import { hue, speakerTag } from "../ui/speaker.js";

/**
 * @typedef {object} Share
 * @property {string} speaker
 * @property {string | undefined} name
 * @property {number | undefined} channel
 * @property {number} talk
 * @property {number} share
 */

export function shares() {
  const list = h("ul", { class: "shares" });
  const showShares = keyedList(list, ({ speaker }) => speaker, shareRow);
  const overlapping = h("span", { class: "hint" });
  const bar = h("div", { class: "bar" }, h("h2", {}, "Share of the talk"), overlapping);
  return {
    element: h("section", { class: "card talk" }, bar, list),
    /**
     * @param {import("../model/conversation.js").Conversation} conversation
     * @param {import("../client/types.js").Report | null} report
     */
    update({ speakers, lanes, names, overlap, talk: all }, report) {
      const channels = new Map(report?.speakers.map(({ speaker, channel }) => [speaker, channel]));
      showShares(
        speakers.map((speaker) => {
          const talk = lanes.get(speaker)?.total ?? 0;
          const [name, channel] = [names.get(speaker), channels.get(speaker)];
          return { speaker, name, channel, talk, share: talk / all };
        }),
      );
      setText(overlapping, overlap.total > 0 ? `${duration(overlap.total / 1000)} of overlap` : "");
    },
  };
}

/** @param {Share} first */
function shareRow(first) {
  const tag = speakerTag(first);
  const fill = h("span", { class: `fill ${hue(first.speaker)}` });
  const [time, part] = [h("span", { class: "hint" }), h("strong")];
  return {
    element: h("li", {}, tag.element, time, part, fill),
    /** @param {Share} now */
    update(now) {
      tag.update(now);
      const side = now.channel === undefined ? "" : `Channel ${now.channel + 1} · `;
      setText(time, side + duration(now.talk / 1000));
      setText(part, percent(now.share));
      fill.style.setProperty("--share", `${(now.share * 100).toFixed(1)}%`);
    },
  };
}
