// The voices that the daemon remembers.

import { get, request } from "../client/api.js";
import { poll } from "../client/poll.js";
import { ask } from "../ui/dialog.js";
import { button, h, keyedList, setText } from "../ui/dom.js";
import { emptyState } from "../ui/empty.js";
import { count, sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";

/** @import { Voice } from "../client/types.js" */

const EVERY_MS = 5000;
/** More than this many are found by searching. */
const MOST = 100;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {import("../main.js").Context} context */
export function voicesView({ monitor, signal }) {
  /** @type {Voice[]} */
  let voices = [];
  const total = h("h2");
  const search = h("input", {
    type: "search",
    placeholder: "Find a name",
    "aria-label": "Find a name",
  });
  const list = h("ul", { class: "voices" });
  const showVoices = keyedList(
    list,
    ({ name }) => name,
    (/** @type {Voice} */ voice) => voiceRow(voice, askNow),
  );
  const more = h("p", { class: "none" });
  const card = h(
    "section",
    { class: "card", hidden: true },
    h("div", { class: "bar" }, total, search),
    list,
    more,
  );
  const none = emptyState(
    "voice",
    "No voice is remembered yet",
    "Open a stream, select a speaker, name them and tick “Remember this voice”.",
  );
  none.classList.add("card");
  none.hidden = true;
  const failure = notices();

  function render() {
    const text = search.value.trim().toLowerCase();
    const found = voices.filter(({ name }) => name.toLowerCase().includes(text));
    showVoices(found.slice(0, MOST));
    card.hidden = voices.length === 0;
    none.hidden = voices.length > 0;
    more.hidden = found.length > 0 && found.length <= MOST;
    setText(
      more,
      found.length > 0
        ? `Search to find the ${count(found.length - MOST, "other")}.`
        : "No name matches.",
    );
    setText(total, count(voices.length, "voice"));
  }
  search.addEventListener("input", render);

  const askNow = poll(async () => {
    if (!monitor.ready) return 500;
    try {
      voices = (await get("v1/voices")).voices;
      failure.update([]);
      render();
    } catch (error) {
      failure.update([
        { tone: "error", title: "The voices cannot be listed", text: sentence(error) },
      ]);
    }
    return EVERY_MS;
  }, signal);

  const about =
    "The daemon names these people whenever it hears them. It keeps a voiceprint of each, and no audio.";
  const heading = h("div", {}, h("h1", {}, "Voices"), h("p", { class: "quiet" }, about));
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "heading" }, heading),
    failure.element,
    none,
    card,
  );
}

/**
 * @param {Voice} first
 * @param {() => void} forgotten
 */
function voiceRow({ name }, forgotten) {
  const about = h("span", { class: "hint" });
  const confirm = () =>
    ask({
      title: [h("span", {}, "Delete the voice of ", h("bdi", {}, name), "?")],
      body: () => [
        h(
          "p",
          { class: "quiet" },
          "The daemon will not recognise them again. Names in streams stay.",
        ),
      ],
      verb: "Delete",
      action: () => request(`v1/voices/${encodeURIComponent(name)}`, "DELETE").then(forgotten),
    });
  const remove = button({ "aria-label": `Delete ${name}` }, confirm, "Delete");
  return {
    element: h("li", {}, h("div", {}, h("bdi", { class: "name" }, name), about), remove),
    /** @param {Voice} voice */
    update({ stored_at, usable, embedder }) {
      const unusable = usable ? "" : `. Not in use: it was made with ${embedder}`;
      setText(about, `Remembered ${DATE.format(stored_at * 1000)}${unusable}`);
    },
  };
}
