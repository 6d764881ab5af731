// Decodes a recording with the browser's own decoders.

export const RATE = 16_000;
/** A browser decodes a file whole, at its own rate: an hour of 48 kHz stereo takes 1.4 GB. */
const MAX_SECONDS = 3600;
const MAX_BYTES = 2 ** 30;

/**
 * @param {File} file
 * @returns {Promise<AudioBuffer>} At `RATE`.
 */
export async function decode(file) {
  const remedy = "`diarized send FILE`";
  if (file.size > MAX_BYTES || (await lastsLonger(file, MAX_SECONDS))) {
    throw new Error(
      `this page takes recordings of up to an hour and 1 GiB: send longer ones with ${remedy}`,
    );
  }
  try {
    return await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
  } catch {
    throw new Error(
      `this browser finds no audio in “${file.name}”: try WAV, FLAC, MP3, Ogg, M4A or WebM, or ${remedy}`,
    );
  }
}

/**
 * Finds out without decoding. False for a file that cannot be played.
 * @param {File} file
 * @param {number} seconds
 */
async function lastsLonger(file, seconds) {
  const audio = new Audio(URL.createObjectURL(file));
  await new Promise((done) => {
    audio.onerror = audio.onseeked = done;
    audio.onloadedmetadata = (event) => {
      // A file that was written as it was recorded states no length, but seeking finds its end.
      if (audio.duration === Infinity && audio.seekable.length > 0) audio.currentTime = seconds + 1;
      else done(event);
    };
  });
  URL.revokeObjectURL(audio.src);
  return (audio.duration === Infinity ? audio.currentTime : audio.duration) > seconds;
}
