// What the dialogs for naming and for moving share: speakers to choose from, and buttons that play.

import { clearestSpeech } from "../model/samples.js";
import { button, h, set } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { displayName, speakerTag } from "../ui/speaker.js";

/** @import { Player, Stretch } from "../listen/player.js" */

/**
 * What a dialog works with.
 * @typedef {object} Desk
 * @property {string} id The stream's.
 * @property {import("../model/conversation.js").Conversation} conversation
 * @property {import("../model/transcript.js").Transcript} transcript
 * @property {import("../client/corrections.js").Corrections} corrections
 * @property {Player} player
 */

/**
 * Plays a stretch, and pauses it. Without sound it is hidden.
 * @param {Player} player
 * @param {AbortSignal} closed
 * @param {string} what As in "Play a sample".
 * @param {() => Stretch | undefined} stretch
 */
export function playButton(player, closed, what, stretch) {
  /** @type {Stretch | undefined} */
  let mine;
  const plays = () => player.playing && player.picked === mine;
  function toggle() {
    if (plays()) return player.pause();
    mine = stretch();
    player.pause();
    if (mine) player.pick(mine);
  }
  const element = button({ class: "button round", hidden: !player.sound || !stretch() }, toggle);
  function update() {
    const label = `${plays() ? "Pause" : "Play"} ${what}`;
    if (element.title !== label) element.replaceChildren(icon(plays() ? "pause" : "play"));
    set(element, { "aria-label": label, title: label });
  }
  player.addEventListener("change", update, { signal: closed });
  closed.addEventListener("abort", () => plays() && player.pause());
  update();
  return element;
}

/**
 * All speakers but one. Each submits the dialog with their id, and has a sample to compare.
 * @param {Desk} desk
 * @param {AbortSignal} closed
 * @param {string} except
 * @param {string} verb What choosing them does, as in "Merge into".
 */
export function speakerChoices({ conversation, player }, closed, except, verb) {
  const others = conversation.speakers.filter((speaker) => speaker !== except);
  return others.map((speaker) => {
    const name = conversation.names.get(speaker);
    const tag = speakerTag({ speaker, name });
    const label = displayName(speaker, name);
    const [sample] = clearestSpeech(conversation, speaker, player.sound?.length ?? 0);
    const choose = { value: speaker, formnovalidate: true };
    return h(
      "li",
      {},
      h("button", choose, h("span", { class: "unseen" }, verb), tag.element),
      playButton(player, closed, `a sample of ${label}`, () => sample),
    );
  });
}
