// The audio that this tab has of streams. The daemon keeps none.

/**
 * A stream's audio from its time 0.
 * @typedef {object} Sound
 * @property {string} title
 * @property {number} length In milliseconds; `Infinity` if a file does not tell.
 * @property {Blob} blob A new one after it has grown.
 * @property {boolean} [added] Whether the user only says that it is the stream's.
 */

/** A microphone's sound takes memory, so only those of the last few streams are kept. */
const MOST = 8;
/** Seconds, further than any recording reaches. */
const FAR = 1e6;
/** Decoders and senders trim or pad a recording by less than this. */
const SLACK_MS = 2000;

/**
 * Whether a file that the user has added is of another length than its stream.
 * @param {Sound} sound
 * @param {import("../client/types.js").Report} report
 */
export const misfits = ({ added, length }, { received }) =>
  !!added && length < Infinity && Math.abs(length - 1000 * received) > SLACK_MS;

/** @extends {Map<string, Sound>} By stream. */
export class Sounds extends Map {
  /**
   * @param {string} id
   * @param {Sound} sound
   */
  keep(id, sound) {
    this.delete(id);
    this.set(id, sound);
    for (const old of [...this.keys()].slice(0, -MOST)) this.delete(old);
  }
}

/**
 * Opens a file without decoding it.
 * @param {File} file
 * @returns {Promise<Sound | null>} Null if this browser cannot play it.
 */
export async function soundOf(file) {
  const audio = new Audio(URL.createObjectURL(file));
  await new Promise((done) => {
    audio.onerror = audio.onseeked = done;
    audio.onloadedmetadata = (event) => {
      // A file that was written as it was recorded states no length, but seeking finds its end.
      if (audio.duration === Infinity && audio.seekable.length > 0) audio.currentTime = FAR;
      else done(event);
    };
  });
  URL.revokeObjectURL(audio.src);
  if (audio.readyState === HTMLMediaElement.HAVE_NOTHING) return null;
  const seconds = Math.min(audio.duration, audio.currentTime || Infinity);
  return { title: file.name, length: 1000 * seconds, blob: file };
}
