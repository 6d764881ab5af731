import { request, streamPath } from "../client/api.js";
import { button, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** Long enough for a browser to begin saving. */
const KEEP_DOWNLOAD_MS = 60_000;

const FORMATS = {
  Text: { route: "transcript?format=text", suffix: "txt" },
  VTT: { route: "transcript?format=vtt", suffix: "vtt" },
  SRT: { route: "transcript?format=srt", suffix: "srt" },
  RTTM: { route: "turns?format=rttm&names=true", suffix: "rttm" },
  JSON: { route: "turns?format=json", suffix: "json" },
};

/**
 * Fetches and saves. A plain link would put the token in the browser's history.
 * @param {string} id
 * @param {{ route: string, suffix: string }} format
 */
async function download(id, { route, suffix }) {
  const response = await request(`${streamPath(id)}/${route}`);
  const href = URL.createObjectURL(new Blob([await response.blob()]));
  h("a", { href, download: `${id}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

/**
 * A button for each format.
 * @param {string} id
 * @param {(keyof typeof FORMATS)[]} formats
 * @param {(error: Error | null) => void} downloaded
 */
export function downloads(id, formats, downloaded) {
  const buttons = formats.map((format) => {
    const save = () => download(id, FORMATS[format]).then(() => downloaded(null), downloaded);
    return button({ "aria-label": `Download ${format}` }, save, icon("download"), format);
  });
  return h("div", { class: "actions" }, ...buttons);
}
