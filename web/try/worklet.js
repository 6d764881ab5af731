// Runs on the browser's audio thread, and hands the input's samples to the page, interleaved.

/** Frames: about 43 ms at 48 kHz, and a whole number of the browser's blocks of 128. */
const CHUNK = 2048;

class Tap extends AudioWorkletProcessor {
  #chunk = new Float32Array();
  #filled = 0;

  /** @param {Float32Array[][]} inputs */
  process([channels = []]) {
    if (channels.length === 0) return true;
    if (this.#filled === 0) this.#chunk = new Float32Array(CHUNK * channels.length);
    channels.forEach((block, channel) =>
      block.forEach((value, i) => {
        this.#chunk[(this.#filled + i) * channels.length + channel] = value;
      }),
    );
    this.#filled += channels[0]?.length ?? 0;
    if (this.#filled === CHUNK) {
      this.port.postMessage(this.#chunk, [this.#chunk.buffer]);
      this.#filled = 0;
    }
    return true;
  }
}

registerProcessor("tap", Tap);
