// Decides what to do with a file: play it as it is labelled if the browser can, or else upload it.

import { soundOf } from "../listen/sounds.js";
import { RATE, playback } from "./playback.js";
import { upload } from "./upload.js";

/** A browser decodes a file whole, at its own rate: an hour of 48 kHz stereo takes 1.4 GB. */
const MAX_MS = 3_600_000;
const MAX_BYTES = 2 ** 30;

/**
 * @param {File} file
 * @param {boolean} sides Whether each channel has its own speakers.
 * @returns {Promise<import("./source.js").Source>}
 */
export async function openFile(file, sides) {
  const sound = await soundOf(file);
  if (!sound) return upload(file, null, sides);
  if (file.size > MAX_BYTES || sound.length > MAX_MS) return upload(file, sound, sides);
  const decoder = new OfflineAudioContext(1, 1, RATE);
  const decoded = await decoder.decodeAudioData(await file.arrayBuffer()).catch(() => null);
  // A film opens even if its sound is in a codec that the browser lacks.
  if (!decoded) return upload(file, null, sides);
  // The sides may be the file's sound tracks, of which a browser gives only the first.
  if (sides && decoded.numberOfChannels !== 2) return upload(file, sound, sides);
  return playback(sound, decoded, sides);
}
