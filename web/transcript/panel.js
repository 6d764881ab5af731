// The meeting to read: its lines, or else its turns, in step with the timeline and the player.

import { downloads } from "./downloads.js";
import { button, h, set, setText } from "../ui/dom.js";
import { count, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { prose } from "../ui/prose.js";
import { Scroll } from "../ui/scroll.js";
import { segments } from "../ui/segments.js";
import { displayName } from "../ui/speaker.js";
import { entryAt, entryOf } from "./entries.js";
import { UNSURE, guessHeight, row } from "./row.js";
import { find, fold, needleOf } from "./search.js";

/** @import { Entry } from "./entries.js" */
/** @typedef {"Transcript" | "Turns"} Kind */

const KEYS = "Arrow keys move in the list, and Enter plays or corrects.";
const HOW_TO_GET_WORDS = {
  none: "For the words too, start the daemon with `--transcriber URL`.",
  unused: "For the words too, send a stream with `transcribe=true`.",
};

/**
 * @param {string} id
 * @param {object} around
 * @param {import("../client/follower.js").Follower} around.follower
 * @param {import("../listen/player.js").Player} around.player
 * @param {import("../client/monitor.js").Monitor} around.monitor
 * @param {AbortSignal} around.signal
 * @param {(entry: Entry, entries: Entry[]) => void} around.move
 * @param {(error: Error | null) => void} around.downloaded
 */
export function transcriptPanel(id, { follower, player, monitor, signal, move, downloaded }) {
  const { conversation, transcript } = follower;
  /** @type {import("./row.js").Scene} */
  const scene = {
    conversation,
    player,
    needle: "",
    current: undefined,
    move: (entry) => move(entry, all),
  };
  /** @type {Kind | null} What the user chose to see. */
  let chosen = null;
  /** @type {Entry[]} */
  let all = [];
  /** @type {Entry[]} Those that the search leaves. */
  let listed = [];
  /** @type {unknown[]} What the list was made from. */
  let madeFrom = [];
  let picked = player.picked;
  let wasLive = false;

  const list = new Scroll({
    create: (/** @type {Entry} */ entry) => row(entry, scene),
    guess: guessHeight,
    moved: () => update(),
    signal,
  });
  const title = h("h2");
  const kinds = segments(
    "List",
    /** @type {[string, Kind][]} */ ([
      ["Transcript", "Transcript"],
      ["Turns", "Turns"],
    ]),
    (kind) => keepingPlace(() => (chosen = kind)),
  );
  const search = h("input", { type: "search", placeholder: "Search", dir: "auto" });
  set(search, { "aria-label": "Search the transcript" });
  search.addEventListener("input", () => keepingPlace(() => {}));
  const matches = h("p", { class: "hint matches", role: "status" });
  const advice = h("p", { class: "hint advice" });
  const none = h("p", { class: "none" });
  const toFoot = button({ class: "button newest" }, () => list.toFoot(), icon("down"), "Newest");
  const keys = h("p", { class: "hint keys", id: "list-keys" }, KEYS);
  set(list.element, { "aria-describedby": keys.id });
  const legend = h("span", { class: "hint unsure", title: UNSURE }, "Unsure who");
  const saves = downloads(id, ["Text", "VTT", "SRT"], downloaded);
  const foot = h("div", { class: "bar foot" }, h("div", {}, legend), saves);

  /** @param {() => void} change Another kind of list, or another search. */
  function keepingPlace(change) {
    const first = list.following && wasLive ? undefined : list.firstInSight();
    const atCurrent = scene.current && list.inSight(scene.current);
    change();
    update();
    if (scene.needle) list.reveal(listed[0], "top");
    else if (atCurrent && scene.current) list.reveal(scene.current, "near");
    else goTo(first?.start ?? Infinity);
  }

  /** @param {number} time `Infinity` for the newest. */
  function goTo(time) {
    const entry = listed.find(({ end }) => end > time);
    if (entry) list.reveal(entry, "top");
    else list.toFoot();
  }

  /** @param {Entry} entry */
  function matchesSearch({ speaker, line }) {
    if (!line || !scene.needle) return true;
    const name = displayName(speaker, line.name);
    return find(line, scene.needle).length > 0 || fold(name).includes(scene.needle);
  }

  /** @param {Kind} kind */
  function fill(kind) {
    const needle = kind === "Transcript" ? needleOf(search.value) : "";
    const from = [kind === "Turns" ? conversation.version : transcript.lines, needle];
    if (from.every((part, i) => part === madeFrom[i])) return;
    // The two kinds share no rows.
    if (typeof from[0] !== typeof madeFrom[0]) list.show([]);
    [madeFrom, scene.needle] = [from, needle];
    all =
      kind === "Turns" ? conversation.turns(0, Infinity, Infinity) : transcript.lines.map(entryOf);
    listed = all.filter(matchesSearch);
    list.show(listed);
  }

  /** The list goes to what is picked, and keeps up with the sound unless it was scrolled away. */
  function followPlayer() {
    const [before, now] = [scene.current, entryAt(all, player)];
    const watched = before && before.start !== now?.start && list.inSight(before);
    scene.current = now;
    list.refresh();
    if (player.picked !== picked || (player.playing && watched)) list.reveal(now, "near");
    picked = player.picked;
  }

  function update() {
    // The lines of a new snapshot are on their way.
    if (!transcript.loaded && all[0]?.line) return;
    const { report } = follower;
    const worded = transcript.lines.length > 0 || report?.options.transcribe === true;
    const kind = worded ? (chosen ?? "Transcript") : "Turns";
    wasLive ||= report !== null && report.state !== "ended";
    fill(kind);
    followPlayer();
    list.live = wasLive && !scene.needle && !player.playing;

    setText(title, kind);
    set(title, { class: worded && "unseen" });
    set(list.element, { "aria-label": kind });
    kinds.element.hidden = !worded;
    kinds.update(kind);
    search.hidden = kind === "Turns";
    foot.hidden = transcript.lines.length === 0 || follower.presence !== "known";
    legend.hidden = kind === "Turns";
    advice.hidden = worded || !report;
    const how = HOW_TO_GET_WORDS[monitor.status?.transcriber ? "unused" : "none"];
    if (advice.textContent !== how.replaceAll("`", "")) advice.replaceChildren(...prose(how));
    setText(
      matches,
      scene.needle ? `${count(listed.length, "line")} of ${number(all.length)}` : "",
    );
    list.element.hidden = listed.length === 0;
    none.hidden = listed.length > 0;
    const nothing = conversation.ended ? "Nothing was said." : "Nothing has been said yet.";
    setText(none, all.length > 0 ? "No line matches." : nothing);
    toFoot.hidden = list.following || !wasLive || !!conversation.ended || !!scene.needle;
  }

  return {
    element: h(
      "section",
      { class: "card reading" },
      h("div", { class: "bar" }, title, kinds.element, search),
      advice,
      matches,
      h("div", { class: "pane" }, list.element, none, keys, toFoot),
      foot,
    ),
    update,
    goTo,
  };
}
