import { button, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { openMicrophone } from "./microphone.js";
import { openRecording } from "./recording.js";

/**
 * @param {import("./trial.js").Trial} trial
 * @param {File} file
 */
export const playFile = (trial, file) =>
  trial.begin(`Reading ${file.name}`, () => openRecording(file));

/** @param {import("../main.js").Context} context */
export function tryButtons({ monitor, trial, signal }) {
  const listen = () => trial.begin("Waiting for the microphone", openMicrophone);
  const picker = h("input", { type: "file", accept: "audio/*,video/*", hidden: true });
  picker.addEventListener("change", () => {
    if (picker.files?.[0]) void playFile(trial, picker.files[0]);
    picker.value = "";
  });
  const buttons = [
    button({ class: "button primary" }, listen, icon("microphone"), "Use my microphone"),
    button({}, () => picker.click(), icon("file"), "Play a recording"),
  ];
  const update = () => buttons.forEach((each) => (each.disabled = !monitor.ready));
  monitor.addEventListener("change", update, { signal });
  update();
  return h("div", { class: "actions try" }, ...buttons, picker);
}
