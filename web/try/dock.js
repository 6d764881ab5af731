// Stays in sight on every view while this page sends audio, with the means to stop.

import { button, h, setText } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { prose } from "../ui/prose.js";

/** @import { Source } from "./source.js" */
/** @import { Trial } from "./trial.js" */

/** @param {Trial} trial */
export function dock(trial) {
  const content = h("div", { class: "content" });
  const failure = h("p", { role: "alert" });
  const word = h("span");
  const stop = button({ class: "button primary" }, () => trial.stop(), word);
  const element = h(
    "section",
    { class: "card dock", "aria-label": "This page's stream", hidden: true },
    failure,
    content,
    stop,
  );
  trial.addEventListener("change", () => {
    const { opening, sending } = trial;
    element.hidden = !opening && !sending && !trial.failure;
    failure.replaceChildren(
      ...(trial.failure ? [icon("warning"), h("span", {}, ...prose(trial.failure))] : []),
    );
    setText(word, opening || sending?.source.whole ? "Cancel" : sending ? "Stop" : "Close");
    if (!sending) return content.replaceChildren(...(opening ? [h("p", {}, `${opening}…`)] : []));
    const { activity, onAir, player } = sending.source;
    content.replaceChildren(
      ...(onAir ? [h("span", { class: "on-air" })] : []),
      h("a", { href: sending.begun && `#/streams/${sending.id}` }, activity),
      ...(player ? controls(player) : []),
    );
  });
  return element;
}

/** @param {NonNullable<Source["player"]>} player */
function controls({ audio, seconds, skip }) {
  const time = h("span", { class: "hint" });
  const toggle = button({}, () => (audio.paused ? void audio.play() : audio.pause()));
  const rest = button({}, labelRest, icon("forward"), "Label the rest");
  /** Also when all has been played: the labels or the words may still be behind. */
  function labelRest() {
    skip();
    audio.ontimeupdate = null;
    toggle.hidden = rest.hidden = true;
    setText(time, "Labelling the rest…");
  }
  const showTime = () =>
    setText(time, `${clock(audio.currentTime * 1000)} / ${clock(seconds * 1000)}`);
  const showToggle = () =>
    toggle.replaceChildren(icon(audio.paused ? "play" : "pause"), audio.paused ? "Play" : "Pause");
  audio.ontimeupdate = showTime;
  audio.onended = labelRest;
  audio.onplay = audio.onpause = showToggle;
  showTime();
  showToggle();
  return [time, toggle, rest];
}
