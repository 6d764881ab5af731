// Keeps what the microphone hears, as a WAV file that grows.

/** Enough for speech. The tape's rate is the lowest whole fraction of the input's that reaches it. */
const LEAST_RATE = 16_000;
/** 460 MB from a 48 kHz input. What follows is not kept. */
const MAX_SECONDS = 4 * 3600;
/** Samples are handed to the browser's store of blobs this many at a time. */
const PART = 1 << 17;

/** A [sound]{@link import("./sounds.js").Sound}. */
export class Tape {
  /** @type {Blob[]} */
  #parts = [];
  #open = new Int16Array(PART);
  #samples = 0;
  /** @type {Blob | null} */
  #blob = null;
  #rate;
  /** How many values of the input make one sample, and the sum and count of those so far. */
  #group;
  #sum = 0;
  #summed = 0;

  /**
   * @param {string} title
   * @param {{ rate: number, channels: number }} input
   */
  constructor(title, { rate, channels }) {
    let step = Math.max(1, Math.floor(rate / LEAST_RATE));
    while (rate % step > 0) step -= 1;
    this.title = title;
    this.#rate = rate / step;
    this.#group = step * channels;
  }

  get length() {
    return (1000 * this.#samples) / this.#rate;
  }

  get blob() {
    const rest = this.#open.subarray(0, this.#samples % PART);
    const parts = [wavHeader(this.#rate, this.#samples), ...this.#parts, rest];
    return (this.#blob ??= new Blob(parts, { type: "audio/wav" }));
  }

  /** @param {Float32Array} audio Interleaved. */
  push(audio) {
    if (this.#samples >= MAX_SECONDS * this.#rate) return;
    this.#blob = null;
    for (const value of audio) {
      this.#sum += Math.max(-1, Math.min(1, value));
      if (++this.#summed < this.#group) continue;
      this.#open[this.#samples++ % PART] = (32767 * this.#sum) / this.#group;
      this.#sum = this.#summed = 0;
      if (this.#samples % PART === 0) this.#parts.push(new Blob([this.#open]));
    }
  }
}

/**
 * For 16-bit mono.
 * @param {number} rate
 * @param {number} samples
 */
function wavHeader(rate, samples) {
  const [pcmMono, twoBytesOf16Bits] = [1 | (1 << 16), 2 | (16 << 16)];
  const format = Uint32Array.of(16, pcmMono, rate, 2 * rate, twoBytesOf16Bits);
  const size = (/** @type {number} */ before) => Uint32Array.of(before + 2 * samples);
  return new Blob(["RIFF", size(36), "WAVEfmt ", format, "data", size(0)]);
}
