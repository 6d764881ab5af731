// Whose a line or a turn is, or a part of one.

import { get, streamPath } from "../client/api.js";
import { millis } from "../model/conversation.js";
import { ask } from "../ui/dialog.js";
import { h, set, setText } from "../ui/dom.js";
import { clock, duration } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { avatar, displayName } from "../ui/speaker.js";
import { playButton, speakerChoices } from "./choices.js";

/** @import { Line, Turn, Word } from "../client/types.js" */
/** @typedef {{ start: number, word?: string }} Step Where a part may begin, in milliseconds. */

/** How finely a turn without words can be cut. */
const STEP_MS = 250;

/**
 * @param {import("./choices.js").Desk} desk
 * @param {Turn} whole In milliseconds.
 * @param {Line} [line] What is said in it.
 */
export function askSpeaker(desk, whole, line) {
  const { speaker } = whole;
  const name = displayName(speaker, desk.conversation.names.get(speaker));
  const [place, quote] = [h("p", { class: "hint" }), h("p", { class: "quote", dir: "auto" })];
  const part = partChooser(whole, (words) => {
    const { start, end } = part.stretch();
    setText(place, `${name} at ${clock(start)}, for ${duration((end - start) / 1000)}`);
    quote.replaceChildren(...(words ?? [line?.text ?? ""]));
  });
  const steps = Math.ceil((whole.end - whole.start) / STEP_MS);
  part.offer(Array.from({ length: steps }, (_, i) => ({ start: whole.start + i * STEP_MS })));
  // If the words cannot be had, the line can still be cut by time.
  if (line && !line.gap) wordsOf(desk.id, line).then(part.offer, () => {});

  ask({
    title: [avatar(speaker), "Who says this?"],
    body(closed) {
      const play = playButton(desk.player, closed, "this", part.stretch);
      const sign = h("span", { class: "avatar nobody" }, icon("plus"));
      const label = h("span", { class: "name" }, "Someone new");
      const stranger = h("button", { value: "new" }, h("span", { class: "speaker" }, sign, label));
      const choices = [...speakerChoices(desk, closed, speaker, "Give to"), h("li", {}, stranger)];
      choices[0]?.firstElementChild?.setAttribute("autofocus", "");
      return [
        h("div", { class: "sample" }, play, h("div", {}, place, quote)),
        part.element,
        h("ul", { class: "choices" }, ...choices),
      ];
    },
    action: (choice) => desk.corrections.move(part.stretch(), choice),
  });
}

/**
 * @param {string} id
 * @param {Line} line
 * @returns {Promise<Step[]>}
 */
async function wordsOf(id, { speaker, start, end }) {
  /** @type {{ words: Word[] }} */
  const { words } = await get(`${streamPath(id)}/transcript?from=${start}&to=${end}`);
  return words
    .filter((word) => word.speaker === speaker && word.start >= start && word.end <= end)
    .map((word) => ({ start: millis(word.start), word: word.word }));
}

/**
 * Two sliders, for the first and the last step of a part.
 * @param {Turn} whole
 * @param {(words: (Node | string)[] | null) => void} changed Is given any words, with a part's marked.
 */
function partChooser(whole, changed) {
  /** @type {Step[]} */
  let steps = [];
  const [from, to] = [h("input", { type: "range" }), h("input", { type: "range" })];
  const element = h(
    "details",
    {},
    h("summary", {}, "Only a part of it"),
    h("label", {}, "From", from),
    h("label", {}, "To", to),
  );

  /** @returns {Turn} */
  function stretch() {
    const start = from.valueAsNumber > 0 ? steps[from.valueAsNumber]?.start : whole.start;
    const end = steps[to.valueAsNumber + 1]?.start;
    return { ...whole, start: start ?? whole.start, end: end ?? whole.end };
  }

  function update() {
    const part = steps.slice(from.valueAsNumber, to.valueAsNumber + 1);
    const { start, end } = stretch();
    set(from, { "aria-valuetext": part[0]?.word ?? duration((start - whole.start) / 1000) });
    set(to, { "aria-valuetext": part.at(-1)?.word ?? duration((end - whole.start) / 1000) });
    const words = steps.flatMap((step) =>
      step.word ? [part.includes(step) ? h("mark", {}, `${step.word} `) : `${step.word} `] : [],
    );
    changed(words.length > 0 && part.length < steps.length ? words : null);
  }
  from.addEventListener("input", () => {
    to.valueAsNumber = Math.max(from.valueAsNumber, to.valueAsNumber);
    update();
  });
  to.addEventListener("input", () => {
    from.valueAsNumber = Math.min(from.valueAsNumber, to.valueAsNumber);
    update();
  });

  return {
    element,
    stretch,
    /** @param {Step[]} offered */
    offer(offered) {
      steps = offered;
      from.max = to.max = `${Math.max(0, steps.length - 1)}`;
      [from.value, to.value] = ["0", to.max];
      element.hidden = steps.length < 2;
      update();
    },
  };
}
