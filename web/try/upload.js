// Has the daemon read a file itself. It knows more formats than a browser, takes any length, and
// says exactly why it refuses one.

import { failedWith, put, streamPath, streamSocket } from "../client/api.js";
import { Socket, withQuery } from "../client/socket.js";

/** A browser may hide a refusal that comes while it is still sending. */
const CUT_OFF =
  "the upload broke off: the daemon is away, or the file is over `limits.upload_bytes`";

/**
 * @param {File} file
 * @param {import("../listen/sounds.js").Sound | null} sound
 * @param {boolean} sides Whether each channel has its own speakers.
 * @returns {import("./source.js").Source}
 */
export function upload(file, sound, sides) {
  const stop = new AbortController();
  return {
    title: file.name,
    activity: `Uploading and labelling ${file.name}`,
    sound,
    whole: true,
    start({ id, options, begun, done }) {
      // There is a stream only once the file has proved readable.
      const watch = new Socket(
        () => streamSocket(id, "events"),
        () => {
          watch.close();
          begun();
        },
      );
      stop.signal.addEventListener("abort", () => watch.close());
      const route = new URL(`${streamPath(id)}/audio`, location.href);
      put(withQuery(route, { ...options, multichannel: sides }), file, stop.signal).then(
        () => {
          begun();
          done(null);
        },
        (error) => {
          const cause = failedWith(error, "unreachable") ? CUT_OFF : error.message;
          done(`“${file.name}” was not labelled: ${cause}`);
        },
      );
    },
    close: () => stop.abort(),
  };
}
