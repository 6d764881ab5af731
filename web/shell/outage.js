import { sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";

/**
 * Says, above every view, that the daemon is away, not ready or cannot save.
 * @param {import("../client/monitor.js").Monitor} monitor
 */
export function outage(monitor) {
  const { element, update } = notices();
  monitor.addEventListener("change", () => {
    const reason = monitor.link === "connected" && monitor.status?.reason;
    if (monitor.link === "away") {
      const text = "This page tries again every second. What it shows may be out of date.";
      update([{ tone: "warning", title: "The daemon does not answer", text }]);
    } else if (monitor.link === "connected" && monitor.status?.saving_error) {
      const cause = sentence(monitor.status.saving_error);
      const text = `${cause} Labelling goes on and the daemon keeps trying, but a restart would lose what has changed.`;
      update([{ tone: "error", title: "Streams are not being saved", text }]);
    } else {
      update(reason ? [{ tone: "error", title: "Not ready", text: sentence(reason) }] : []);
    }
  });
  return element;
}
