import { sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";

/**
 * Says, above every view, that the daemon is away or not ready.
 * @param {import("../client/monitor.js").Monitor} monitor
 */
export function outage(monitor) {
  const { element, update } = notices();
  monitor.addEventListener("change", () => {
    const reason = monitor.link === "connected" && monitor.status?.reason;
    if (monitor.link === "away") {
      const text = "This page tries again every second. What it shows may be out of date.";
      update([{ tone: "warning", title: "The daemon does not answer", text }]);
    } else {
      update(reason ? [{ tone: "error", title: "Not ready", text: sentence(reason) }] : []);
    }
  });
  return element;
}
