// Sends audio as a stream. It keeps what the daemon has not saved, so a restart loses none of it.

import { PASSING, Socket, socketAddress } from "./socket.js";

/** @import { StreamEvent } from "./types.js" */

/** 120 MB a channel: a whole recording, or 20 minutes of a microphone. Older audio is skipped. */
const MAX_KEPT_FRAMES = 60_000_000;
/** What may wait in the browser's send buffer. Each event from the daemon tops it up. */
const MAX_BUFFERED_BYTES = 1 << 20;

export class Sender {
  /** @type {{ at: number, samples: Int16Array }[]} Unsaved audio; `at` counts the samples of all channels. */
  #tape = [];
  #length = 0;
  /** The stream's sample at which the tape begins: not 0 if the stream was waiting. */
  #origin = 0;
  /** How many samples the daemon has been sent, on the socket whose snapshot said so. */
  #sent = 0;
  /** @type {WebSocket | undefined} */
  #wire;
  /** What is yet to be sent after the audio: a `flush`, and on this socket the `end`. */
  #due = { flush: false, end: true };
  #resume = false;
  #begun = false;
  #ending = false;
  /** Samples a second, of all channels. */
  #rate;
  #channels;
  #done;
  #tell;
  #socket;

  /**
   * @param {() => URL} address The audio socket's, with any options and token.
   * @param {{ rate: number, channels: number }} format
   * @param {(failure: string | null) => void} done Called once, when the stream ends or is refused.
   * @param {(event: StreamEvent) => void} [heard] Told each event but `error`.
   * @param {(opened: boolean) => void} [tried] Told how each try to connect went.
   */
  constructor(address, { rate, channels }, done, heard = () => {}, tried = undefined) {
    const query = { sample_rate: rate, channels: channels > 1 ? channels : null, rewind: true };
    this.#rate = rate * channels;
    this.#channels = channels;
    this.#done = done;
    this.#socket = new Socket(
      () => socketAddress(address(), { ...query, resume: this.#resume }),
      (event) => this.#heard(event),
      tried,
    );
    this.#tell = heard;
  }

  /** The stream's time, in seconds, at the end of the audio so far. */
  get time() {
    return (this.#origin + this.#length) / this.#rate;
  }

  /** @param {Float32Array} audio Whole frames, interleaved. */
  push(audio) {
    if (this.#ending) return;
    for (let from = 0; from < audio.length; from += this.#rate) {
      const second = audio.subarray(from, from + this.#rate);
      const samples = new Int16Array(second.length);
      second.forEach((value, i) => (samples[i] = Math.max(-1, Math.min(1, value)) * 32767));
      this.#tape.push({ at: this.#length, samples });
      this.#length += samples.length;
    }
    this.#dropBefore(this.#length - MAX_KEPT_FRAMES * this.#channels);
    this.#send();
  }

  /** Has the daemon label all audio so far, now. */
  flush() {
    this.#due.flush = true;
    this.#send();
  }

  /** Disconnects, and leaves the stream waiting. */
  close() {
    this.#ending = true;
    this.#tape = [];
    this.#socket.close();
  }

  /** Has the daemon label the rest and end the stream. */
  end() {
    this.#ending = true;
    this.#send();
  }

  /** @param {StreamEvent} event */
  #heard(event) {
    // A socket's later snapshots stand for unread events, and know nothing of audio on its way.
    if (event.type === "snapshot" && this.#wire !== this.#socket.wire) {
      const received = Math.round(event.received * this.#rate);
      if (!this.#begun) this.#origin = received;
      this.#resume = this.#begun = this.#due.end = true;
      this.#wire = this.#socket.wire;
      this.#sent = received - this.#origin;
    }
    if (event.type !== "error") this.#tell(event);
    if (event.type === "progress") {
      this.#dropBefore(Math.min(this.#sent, event.saved * this.#rate - this.#origin));
    } else if (event.type === "ended") {
      this.#finish(null);
    } else if (event.type === "error" && event.code === "not_found" && this.#resume) {
      // The daemon came back without the stream. Begin it again, on the same clock.
      this.#resume = false;
      this.#socket.open();
    } else if (event.type === "error") {
      const passing = this.#begun && PASSING.includes(event.code);
      if (!passing) this.#finish(event.message);
    }
    this.#send();
  }

  #send() {
    const wire = this.#wire;
    if (wire?.readyState !== WebSocket.OPEN || !this.#due.end) return;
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
    if (this.#due.flush) wire.send(JSON.stringify({ type: "flush" }));
    if (this.#ending) wire.send(JSON.stringify({ type: "end" }));
    this.#due = { flush: false, end: !this.#ending };
  }

  /** @param {number} sample */
  #dropBefore(sample) {
    const kept = this.#tape.findIndex(({ at, samples }) => at + samples.length > sample);
    this.#tape.splice(0, kept < 0 ? Infinity : kept);
  }

  /** @param {string | null} failure */
  #finish(failure) {
    this.close();
    this.#done(failure);
  }
}
