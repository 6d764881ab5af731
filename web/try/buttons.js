// The ways to try the daemon, and what can be said about the audio beforehand.

import { button, fileButton, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { openFile } from "./file.js";
import { openCall, openMicrophone, sharesTabs } from "./microphone.js";

/** The most people that the list offers. */
const MOST_PEOPLE = 24;

/**
 * @param {import("./trial.js").Trial} trial
 * @param {File} file
 */
export const playFile = (trial, file) =>
  trial.begin(`Reading ${file.name}`, () => openFile(file, trial.wishes.sides));

/** @param {import("../main.js").Context} context */
export function tryButtons({ monitor, trial, signal }) {
  const { wishes } = trial;
  const listen = () =>
    trial.begin("Waiting for the microphone", () => openMicrophone(wishes.sides));
  const call = () => trial.begin("Waiting for a tab and the microphone", openCall);
  const forCalls = "For a call in another tab: you on one channel, and the others on the second";
  const buttons = [
    button({ class: "button primary" }, listen, icon("microphone"), "Use my microphone"),
    button({ title: forCalls, hidden: !sharesTabs() }, call, icon("tab"), "Microphone and a tab"),
    fileButton((file) => playFile(trial, file), icon("file"), "Play a recording"),
  ];

  const counts = Array.from({ length: MOST_PEOPLE }, (_, i) => h("option", {}, `${i + 1}`));
  const people = h("select", {}, h("option", { value: "" }, "Any number"), ...counts);
  people.value = `${wishes.people ?? ""}`;
  people.addEventListener("change", () => (wishes.people = Number(people.value) || null));

  /**
   * @param {"sides" | "transcribe"} wish
   * @param {string} text
   */
  function choice(wish, text) {
    const box = h("input", { type: "checkbox", checked: wishes[wish] });
    box.addEventListener("change", () => (wishes[wish] = box.checked));
    return h("label", { class: "choice" }, box, text);
  }
  const transcribe = choice("transcribe", "Transcribe");

  function update() {
    for (const each of buttons) each.disabled = !monitor.ready;
    transcribe.hidden = !monitor.status?.transcriber;
  }
  monitor.addEventListener("change", update, { signal });
  update();

  return h(
    "div",
    { class: "try" },
    h("div", { class: "actions" }, ...buttons),
    h(
      "div",
      { class: "wishes", role: "group", "aria-label": "About the audio" },
      h("label", { class: "choice" }, "People", people),
      choice("sides", "A channel for each side"),
      transcribe,
    ),
  );
}
