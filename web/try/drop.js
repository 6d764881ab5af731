import { h } from "../ui/dom.js";
import { emptyState } from "../ui/empty.js";
import { playFile } from "./buttons.js";

/**
 * Takes a recording that is dropped anywhere on the page, and says so while one is held over it.
 * @param {import("../client/monitor.js").Monitor} monitor
 * @param {import("./trial.js").Trial} trial
 */
export function dropZone(monitor, trial) {
  const invitation = emptyState("file", "Drop to play", "Its labels appear as you listen.");
  const veil = h("div", { class: "drop", hidden: true }, invitation);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = monitor.ready ? "copy" : "none";
    veil.hidden = !monitor.ready;
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", (event) => {
    veil.hidden = true;
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    void playFile(trial, file);
  });
  return veil;
}
