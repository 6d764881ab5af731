// Plays a recording and sends what has been heard. The samples come from decoding the file and not
// from the player, so the stream's times are the file's.

import { soloAudio } from "../listen/solo.js";
import { senderFor } from "./source.js";

/** @import { Sender } from "../client/sender.js" */

export const RATE = 16_000;
const FEED_EVERY_MS = 100;

/**
 * @param {import("../listen/sounds.js").Sound} sound
 * @param {AudioBuffer} decoded At `RATE`.
 * @param {boolean} sides Whether its channels are sent apart, and not mixed.
 * @returns {import("./source.js").Source}
 */
export function playback(sound, decoded, sides) {
  const audio = Object.assign(soloAudio(), { src: URL.createObjectURL(sound.blob) });
  const inputs = Array.from({ length: decoded.numberOfChannels }, (_, i) =>
    decoded.getChannelData(i),
  );
  const channels = sides ? inputs.length : 1;
  /** @type {Sender | undefined} */
  let sender;
  let timer = 0;
  let fed = 0;
  let skipped = false;

  /** @returns {boolean} Whether that was all. */
  function feed() {
    const over = skipped || audio.ended || audio.error !== null;
    const until = Math.min(decoded.length, over ? Infinity : Math.floor(audio.currentTime * RATE));
    while (fed < until) {
      const frames = Math.min(RATE, until - fed);
      const samples = new Float32Array(frames * channels);
      inputs.forEach((input, channel) =>
        input.subarray(fed, fed + frames).forEach((value, i) => {
          const at = i * channels + (channel % channels);
          samples[at] = (samples[at] ?? 0) + (value * channels) / inputs.length;
        }),
      );
      sender?.push(samples);
      fed += frames;
    }
    if (over) sender?.end();
    return over;
  }

  function skip() {
    skipped = true;
    audio.pause();
  }

  return {
    title: sound.title,
    activity: sound.title,
    sound,
    player: { audio, seconds: decoded.duration, skip },
    start(stream) {
      sender = senderFor(stream, { rate: RATE, channels });
      timer = setInterval(feed, FEED_EVERY_MS);
      // The last words would otherwise wait for the audio after the pause.
      audio.addEventListener("pause", () => feed() || sender?.flush());
      // A browser that forbids this leaves the player paused, and the dock offers Play.
      audio.play().catch(() => {});
    },
    close() {
      sender?.end();
      sender = undefined;
      clearInterval(timer);
      audio.pause();
      URL.revokeObjectURL(audio.src);
    },
  };
}
