import { button, h, keyedList, set } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { displayName, hue, speakerTag } from "../ui/speaker.js";
import { paintLane } from "./paint.js";

/**
 * A lane for each speaker: a button that names them, and their turns.
 * @param {import("../model/conversation.js").Conversation} conversation
 * @param {import("../model/viewport.js").Viewport} view
 * @param {import("./easel.js").Easel} easel
 * @param {(speaker: string) => void} rename
 */
export function lanes(conversation, view, easel, rename) {
  /** @param {string} speaker */
  function lane(speaker) {
    const tag = speakerTag({ speaker });
    const label = button({ class: null }, () => rename(speaker), tag.element, icon("pencil"));
    const canvas = easel.add(
      (sheet) => {
        const turns = conversation.lanes.get(speaker);
        if (turns) paintLane(sheet, view, turns, conversation.overlap);
      },
      (width) => `${conversation.version} ${view.looks(width)}`,
    );
    canvas.dataset.speaker = speaker;
    return {
      element: h("li", { class: `lane ${hue(speaker)}` }, label, canvas),
      update() {
        const name = conversation.names.get(speaker);
        tag.update({ speaker, name });
        set(label, { title: `Name or merge ${displayName(speaker, name)}` });
        label.classList.toggle("speaking", conversation.speaking.has(speaker));
      },
    };
  }

  const element = h("ul", { "aria-label": "Speakers" });
  const show = keyedList(element, (speaker) => speaker, lane);
  return { element, update: () => void show(conversation.speakers) };
}
