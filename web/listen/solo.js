/** @type {HTMLAudioElement | undefined} */
let last;

/** A player that pauses the page's others when it plays. */
export function soloAudio() {
  const audio = new Audio();
  audio.addEventListener("play", () => {
    if (last !== audio) last?.pause();
    last = audio;
  });
  return audio;
}
