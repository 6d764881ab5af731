// Runs on the browser's audio thread, and hands the microphone's samples to the page.

/** About 43 ms at 48 kHz, and a whole number of the browser's blocks of 128. */
const CHUNK = 2048;

class Tap extends AudioWorkletProcessor {
  #chunk = new Float32Array(CHUNK);
  #filled = 0;

  /** @param {Float32Array[][]} inputs */
  process(inputs) {
    const block = inputs[0]?.[0] ?? [];
    this.#chunk.set(block, this.#filled);
    this.#filled += block.length;
    if (this.#filled === CHUNK) {
      this.port.postMessage(this.#chunk);
      this.#filled = 0;
    }
    return true;
  }
}

registerProcessor("tap", Tap);
