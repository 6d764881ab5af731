import { capitalised, megabytes, sentence } from "../ui/format.js";
import { notices } from "../ui/notices.js";

/** @import { Monitor } from "../client/monitor.js" */
/** @import { Download, Warning } from "../client/types.js" */
/** @import { Notice } from "../ui/notices.js" */

/**
 * Says, above every view, that the daemon is away, is not ready, cannot save, or labels only roughly.
 * While it is away or not ready, this stays on the screen.
 * @param {Monitor} monitor
 */
export function banner(monitor) {
  const { element, update } = notices();
  monitor.addEventListener("change", () => {
    update(news(monitor));
    element.classList.toggle("pinned", !monitor.ready);
  });
  return element;
}

/**
 * @param {Monitor} monitor
 * @returns {Notice[]}
 */
function news({ link, status }) {
  if (link === "away") {
    const text = "This page tries again every second. What it shows may be out of date.";
    return [{ tone: "warning", title: "The daemon does not answer", text }];
  }
  if (link !== "connected" || !status) return [];
  if (status.download) return [downloading(status.download)];
  if (status.reason) return [{ tone: "error", title: "Not ready", text: sentence(status.reason) }];
  return [
    ...(status.saving_error ? [unsaved(status.saving_error)] : []),
    ...status.warnings.map(warning),
  ];
}

/**
 * @param {string} cause
 * @returns {Notice}
 */
function unsaved(cause) {
  const text = `${sentence(cause)} Labelling goes on and the daemon keeps trying, but a restart would lose what has changed.`;
  return { tone: "error", title: "Streams are not being saved", text };
}

/**
 * @param {Warning} warning
 * @returns {Notice}
 */
function warning({ message }) {
  const [title = "", ...rest] = message.split(": ");
  const link = /https:\/\/huggingface\.co\/\S+\.onnx/.exec(message)?.[0];
  return { tone: "warning", title: capitalised(title), text: capitalised(rest.join(": ")), link };
}

/**
 * @param {Download} download
 * @returns {Notice}
 */
function downloading({ file, received, total }) {
  const amount = total ? `${megabytes(received)} of ${megabytes(total)}` : megabytes(received);
  const text = `${file}: ${total || received ? `${amount} MB` : "waiting for the hub"}`;
  const progress = total ? received / total : null;
  return { tone: "info", title: "Downloading the models", text, progress };
}
