// Plays a recording and sends what has been heard. The samples come from decoding the file and not
// from the player, so the stream's times are the file's.

import { RATE, decode } from "./decode.js";

const FEED_EVERY_MS = 100;

/**
 * @param {File} file
 * @returns {Promise<import("./trial.js").Source>}
 */
export async function openRecording(file) {
  const decoded = await decode(file);
  const audio = new Audio(URL.createObjectURL(file));
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, i) =>
    decoded.getChannelData(i),
  );
  let timer = 0;
  let fed = 0;
  let skipped = false;

  /** @param {import("../client/sender.js").Sender} sender */
  function feed(sender) {
    const over = skipped || audio.ended || audio.error !== null;
    const until = Math.min(decoded.length, over ? Infinity : Math.floor(audio.currentTime * RATE));
    while (fed < until) {
      const mono = new Float32Array(Math.min(RATE, until - fed));
      for (const channel of channels) {
        mono.forEach((sum, i) => (mono[i] = sum + (channel[fed + i] ?? 0) / channels.length));
      }
      sender.push(mono);
      fed += mono.length;
    }
    if (over) sender.end();
  }

  function skip() {
    skipped = true;
    audio.pause();
  }

  return {
    title: file.name,
    rate: RATE,
    player: { audio, seconds: decoded.duration, skip },
    start(sender) {
      timer = setInterval(feed, FEED_EVERY_MS, sender);
      // A browser that forbids this leaves the player paused, and the dock offers Play.
      audio.play().catch(() => {});
    },
    close() {
      clearInterval(timer);
      audio.pause();
      URL.revokeObjectURL(audio.src);
    },
  };
}
