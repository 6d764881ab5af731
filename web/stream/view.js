// One stream: its timeline and shares, and beside them what is said, to hear and to put right.

import { Corrections } from "../client/corrections.js";
import { Follower } from "../client/follower.js";
import { askSpeaker } from "../correct/moving.js";
import { askName } from "../correct/naming.js";
import { undoBar } from "../correct/undo.js";
import { Player } from "../listen/player.js";
import { soundOf } from "../listen/sounds.js";
import { withFringes } from "../transcript/entries.js";
import { transcriptPanel } from "../transcript/panel.js";
import { h } from "../ui/dom.js";
import { emptyState } from "../ui/empty.js";
import { sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";
import { heading } from "./heading.js";
import { nowSpeaking } from "./now.js";
import { remarks } from "./remarks.js";
import { shares } from "./shares.js";
import { timeline } from "./timeline.js";

/** @import { Entry } from "../transcript/entries.js" */

/**
 * @param {string} id
 * @param {import("../main.js").Context} context
 */
export function streamView(id, { monitor, trial, sounds, signal }) {
  const follower = new Follower(id, monitor, signal);
  const { conversation, transcript } = follower;
  const player = new Player(id, sounds, signal);
  const corrections = new Corrections(id);
  const desk = { id, conversation, transcript, corrections, player };
  /** @type {string | null} Why the last download, or adding a recording, failed. */
  let failure = null;
  let frame = 0;

  const top = heading(id, fail);
  const notice = notices();
  const [now, share] = [nowSpeaking(conversation, player, attach), shares()];
  const panel = transcriptPanel(id, { follower, player, monitor, signal, move, downloaded: fail });
  const rename = (/** @type {string} */ speaker) => askName(desk, speaker);
  const chart = timeline(conversation, { signal, player, rename, steered: panel.goTo });
  const awaited = emptyState(
    "voice",
    "Waiting for this stream",
    "It has not begun, or it has ended and been forgotten. It appears here as soon as someone sends it.",
  );
  const stage = h(
    "section",
    { class: "card stage", "aria-label": "Timeline" },
    now.element,
    chart.element,
  );
  const meeting = h("div", { class: "meeting" }, stage, panel.element, share.element);
  awaited.classList.add("card", "late");

  function render() {
    frame = 0;
    const { presence, blocked } = follower;
    const report = presence === "known" && monitor.ready ? follower.report : null;
    const paused = report?.state === "live" && (follower.paused || trial.pauses(id));
    awaited.hidden = presence !== "awaited" || blocked;
    meeting.hidden = presence === "awaited";
    share.element.hidden = conversation.lanes.size === 0;
    stage.classList.toggle("flowing", report?.state === "live" && !paused);
    top.update(follower.report, presence === "known");
    notice.update(remarks(follower, player, failure));
    now.update(report, paused);
    share.update(conversation, follower.report);
    chart.update();
    panel.update();
  }
  const changed = () => (frame ||= requestAnimationFrame(render));

  /** @param {Error | null} cause */
  function fail(cause) {
    failure = cause && sentence(cause);
    changed();
  }

  /** @param {File} file */
  async function attach(file) {
    const sound = await soundOf(file);
    if (sound) sounds.keep(id, { ...sound, added: true });
    player.pause();
    const remedy = "`ffmpeg -i FILE -vn sound.flac` makes one that it can";
    fail(sound ? null : new Error(`this browser cannot play “${file.name}”: ${remedy}`));
  }

  /**
   * @param {Entry} entry
   * @param {Entry[]} entries
   */
  function move({ speaker, line, ...times }, entries) {
    if (speaker === null) return;
    const stretch = line ? withFringes({ speaker, ...times }, entries, conversation) : times;
    askSpeaker(desk, { speaker, ...stretch }, line);
  }

  for (const source of [follower, player, monitor]) {
    source.addEventListener("change", changed, { signal });
  }
  corrections.addEventListener("change", follower.refresh);
  follower.addEventListener("replaced", () => {
    corrections.forget();
    player.pause();
    // This page's own streams have ids that nobody else takes, and keep their clock if they begin anew.
    if (player.sound?.added) sounds.delete(id);
  });

  render();
  const parts = [top.element, undoBar(corrections, signal), notice.element, awaited, meeting];
  return h("div", { class: "stack wide" }, ...parts);
}
