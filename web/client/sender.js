// Sends audio as a stream. It keeps what the daemon has not saved, so a restart loses none of it.

import { streamPath } from "./api.js";
import { Socket } from "./socket.js";

/** @import { StreamEvent } from "./types.js" */

/** 120 MB: a whole recording, or 20 minutes of a microphone. Older audio is skipped. */
const MAX_KEPT_SAMPLES = 60_000_000;
/** What may wait in the browser's send buffer. Each event from the daemon tops it up. */
const MAX_BUFFERED_BYTES = 1 << 20;

export class Sender {
  /** @type {{ at: number, samples: Int16Array }[]} Unsaved audio; `at` counts samples. */
  #tape = [];
  #length = 0;
  /** How many samples the daemon has been sent, on the socket whose snapshot said so. */
  #sent = 0;
  /** @type {WebSocket | undefined} */
  #wire;
  #resume = false;
  #begun = false;
  #ending = false;
  #rate;
  #done;
  #socket;

  /**
   * @param {string} id
   * @param {number} rate
   * @param {(failure: string | null) => void} done Called once, when the stream ends or is refused.
   */
  constructor(id, rate, done) {
    this.#rate = rate;
    this.#done = done;
    this.#socket = new Socket(
      () => `${streamPath(id)}/audio?sample_rate=${rate}&rewind=true&resume=${this.#resume}`,
      (event) => this.#heard(event),
    );
  }

  /** @param {Float32Array} audio Mono, a second or so at most. */
  push(audio) {
    if (this.#ending) return;
    const samples = new Int16Array(audio.length);
    audio.forEach((value, i) => (samples[i] = Math.max(-1, Math.min(1, value)) * 32767));
    this.#tape.push({ at: this.#length, samples });
    this.#length += samples.length;
    this.#dropBefore(this.#length - MAX_KEPT_SAMPLES);
    this.#send();
  }

  /** Has the daemon label the rest and end the stream. */
  end() {
    this.#ending = true;
    this.#send();
  }

  /** @param {StreamEvent} event */
  #heard(event) {
    if (event.type === "snapshot") {
      this.#resume = this.#begun = true;
      this.#wire = this.#socket.wire;
      this.#sent = Math.round(event.received * this.#rate);
    } else if (event.type === "progress") {
      this.#dropBefore(Math.min(this.#sent, event.saved * this.#rate));
    } else if (event.type === "ended") {
      this.#finish(null);
    } else if (event.type === "error" && event.code === "not_found") {
      // The daemon came back without the stream. Begin it again, on the same clock.
      this.#resume = false;
      this.#socket.open();
    } else if (event.type === "error") {
      const passing = this.#begun && ["fault", "full", "not_ready"].includes(event.code);
      if (!passing) this.#finish(event.message);
    }
    this.#send();
  }

  #send() {
    const wire = this.#wire;
    if (wire?.readyState !== WebSocket.OPEN) return;
    const missing = (this.#tape[0]?.at ?? this.#length) - this.#sent;
    if (missing > 0) {
      wire.send(JSON.stringify({ type: "skip", seconds: missing / this.#rate }));
      this.#sent += missing;
    }
    const first = this.#tape.findLastIndex(({ at }) => at <= this.#sent);
    for (const { at, samples } of this.#tape.slice(first)) {
      if (wire.bufferedAmount > MAX_BUFFERED_BYTES) return;
      const unsent = samples.subarray(this.#sent - at);
      if (unsent.length > 0) wire.send(unsent);
      this.#sent += unsent.length;
    }
    if (this.#ending) {
      wire.send(JSON.stringify({ type: "end" }));
      this.#wire = undefined;
    }
  }

  /** @param {number} sample */
  #dropBefore(sample) {
    const kept = this.#tape.findIndex(({ at, samples }) => at + samples.length > sample);
    this.#tape.splice(0, kept < 0 ? Infinity : kept);
  }

  /** @param {string | null} failure */
  #finish(failure) {
    this.#ending = true;
    this.#tape = [];
    this.#socket.close();
    this.#done(failure);
  }
}
