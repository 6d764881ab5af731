// Says what was corrected last, and offers to take it back.

import { button, h, set, setText } from "../ui/dom.js";
import { clock, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { displayName } from "../ui/speaker.js";

/** @import { Corrections, Step } from "../client/corrections.js" */

/**
 * A name, set apart so that one in a right-to-left script leaves its sentence in order.
 * @param {string} name
 */
const isolated = (name) => `\u2068${name}\u2069`;

/** @param {Step} step */
function described(step) {
  const who = (/** @type {string} */ id) => isolated(displayName(id, step.names[id]));
  if (step.kind === "merge") return `Merged ${who(step.speaker)} into ${who(step.to)}.`;
  if (step.kind === "move") return `Gave the speech at ${clock(step.start)} to ${who(step.to)}.`;
  if (step.name === null) return `Removed the name ${who(step.speaker)}.`;
  return `${who(step.speaker)} is now ${isolated(step.name)}.`;
}

/**
 * @param {Corrections} corrections
 * @param {AbortSignal} signal
 */
export function undoBar(corrections, signal) {
  const said = h("p", { role: "status" });
  const undo = button({ "aria-keyshortcuts": "Control+Z" }, takeBack, icon("undo"), "Undo");
  const close = button({ class: "button round", "aria-label": "Dismiss" }, dismiss, icon("close"));
  const element = h(
    "section",
    { class: "card undo", "aria-label": "Corrections" },
    said,
    undo,
    close,
  );

  /** @param {string} text */
  function show(text) {
    setText(said, text);
    element.classList.toggle("unseen", !text);
    close.hidden = !text;
    undo.hidden = !text || corrections.steps.length === 0;
    set(undo, { "aria-disabled": corrections.undoing && "true" });
  }
  const last = () => corrections.steps.slice(-1).map(described).join();

  function dismiss() {
    show("");
  }

  async function takeBack() {
    try {
      const step = await corrections.undo();
      if (!step) return;
      const now = corrections.present(step.speaker);
      const moved = now !== step.speaker && !step.names[step.speaker];
      const back = moved ? `: ${displayName(step.speaker)} is back as ${displayName(now)}` : "";
      show(`Undone${back}.${last() && ` Before that: ${last()}`}`);
    } catch (error) {
      show(`That was not undone, or not wholly. ${sentence(error)}`);
    }
  }

  /** @param {KeyboardEvent} event */
  function pressed(event) {
    const { key, ctrlKey, metaKey, shiftKey, target } = event;
    const typing = target instanceof Element && target.closest("input, dialog");
    if (key.toLowerCase() !== "z" || !(ctrlKey || metaKey) || shiftKey || typing) return;
    event.preventDefault();
    void takeBack();
  }

  addEventListener("keydown", pressed, { signal });
  corrections.addEventListener("change", () => show(corrections.undoing ? "Undoing…" : last()));
  dismiss();
  return element;
}
