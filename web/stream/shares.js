// Each speaker's share of the talk.

import { h, keyedList, setText } from "../ui/dom.js";
import { duration, percent } from "../ui/format.js";
import { hue, speakerTag } from "../ui/speaker.js";

/** @typedef {{ speaker: string, name: string | undefined, talk: number, share: number }} Share */

export function shares() {
  const list = h("ul", { class: "shares" });
  const showShares = keyedList(list, ({ speaker }) => speaker, shareRow);
  const overlapping = h("span", { class: "hint" });
  const bar = h("div", { class: "bar" }, h("h2", {}, "Share of the talk"), overlapping);
  return {
    element: h("section", { class: "card" }, bar, list),
    /** @param {import("../model/conversation.js").Conversation} conversation */
    update({ speakers, lanes, names, overlap, talk: all }) {
      showShares(
        speakers.map((speaker) => {
          const talk = lanes.get(speaker)?.total ?? 0;
          return { speaker, name: names.get(speaker), talk, share: talk / all };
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
      setText(time, duration(now.talk / 1000));
      setText(part, percent(now.share));
      fill.style.setProperty("--share", `${(now.share * 100).toFixed(1)}%`);
    },
  };
}
