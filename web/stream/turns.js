// The timeline as text: the turns that it shows, newest first.

import { h, keyedList, set, setText } from "../ui/dom.js";
import { clock, duration } from "../ui/format.js";
import { speakerTag } from "../ui/speaker.js";

/** @typedef {import("../client/types.js").Turn & { name: string | undefined }} NamedTurn */

const MOST = 40;

export function turnList() {
  const list = h("ol", { class: "turns", tabindex: 0, "aria-label": "Turns in view" });
  const showTurns = keyedList(list, ({ speaker, start }) => `${speaker} ${start}`, turnRow);
  const remark = h("span", { class: "hint" });
  const bar = h("div", { class: "bar" }, h("h2", {}, "Turns in view"), remark);
  return {
    element: h("section", { class: "card" }, bar, list),
    /**
     * @param {import("../model/conversation.js").Conversation} conversation
     * @param {import("../model/viewport.js").Viewport} view
     */
    update(conversation, { from, to }) {
      const turns = conversation.turns(from, to, MOST + 1).reverse();
      const named = turns.map((turn) => ({ ...turn, name: conversation.names.get(turn.speaker) }));
      showTurns(named.slice(0, MOST));
      const order = turns.length > MOST ? `The newest ${MOST}` : "Newest first";
      setText(remark, turns.length > 0 ? order : "None");
    },
  };
}

/** @param {NamedTurn} first */
function turnRow(first) {
  const tag = speakerTag(first);
  const begins = h("time", { datetime: `PT${first.start / 1000}S` }, clock(first.start));
  const lasts = h("time");
  return {
    element: h("li", {}, begins, tag.element, lasts),
    /** @param {NamedTurn} turn */
    update(turn) {
      const seconds = (turn.end - turn.start) / 1000;
      tag.update(turn);
      set(lasts, { datetime: `PT${seconds}S` });
      setText(lasts, duration(seconds));
    },
  };
}
