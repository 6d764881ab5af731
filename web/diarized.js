// The status page's client, for other pages. What this file exports is public, and is described in
// docs/javascript.md. The modules that it imports are not.

import { Sender as AudioSender } from "./client/sender.js";
import { PASSING, Socket, socketAddress } from "./client/socket.js";
import { Conversation, millis, speakerNumber } from "./model/conversation.js";
import { Transcript } from "./model/transcript.js";

/** @import { Line, StreamEvent, Turn } from "./client/types.js" */

/**
 * @typedef {object} Access
 * @property {string | URL} [url] The daemon's address. By default, the one that served this file.
 * @property {string} [token]
 * @property {boolean} [transcript] Whether to follow the stream's lines too.
 */

/**
 * How a stream's socket reports to it.
 * @typedef {object} Listeners
 * @property {(event: StreamEvent) => void} heard
 * @property {(opened: boolean) => void} tried
 * @property {(cause: string) => void} fail
 */

/** A stream's best labels so far, in seconds. Fires `change` after each event, its `detail`. */
class Labels extends EventTarget {
  #conversation = new Conversation();
  #transcript = new Transcript();
  #connection;
  /** @type {Promise<string>} Why the stream ended, or `closed`. Rejected if the daemon refuses. */
  done;
  /** @type {(reason: string) => void} */
  #resolve = () => {};

  /**
   * @param {string} id
   * @param {Access} access
   * @param {(route: (name: string) => URL, listeners: Listeners) => { close(): void }} connect
   */
  constructor(id, { url = new URL("..", import.meta.url), token, transcript }, connect) {
    super();
    if (!/^(?!\.)[\w.-]{1,128}$/.test(id)) {
      throw new RangeError("a stream's id is 1 to 128 of A-Z a-z 0-9 . _ -, with no dot first");
    }
    const daemon = `${url}`.replace(/\/*$/, "/");
    /** @type {(error: Error) => void} */
    let reject;
    this.done = new Promise((...settle) => ([this.#resolve, reject] = settle));

    /** @param {string} cause */
    const fail = (cause) => {
      reject(new Error(cause));
      this.close();
    };
    /** @param {StreamEvent} event */
    const heard = (event) => {
      this.#conversation.apply(event);
      this.#transcript.apply(event);
      this.dispatchEvent(new CustomEvent("change", { detail: event }));
      if (event.type === "ended") this.#resolve(event.reason);
    };
    /** @param {boolean} opened A browser hides why a socket was refused, so a request finds out. */
    const tried = async (opened) => {
      if (opened) return;
      const headers = new Headers(token ? { authorization: `Bearer ${token}` } : {});
      const reply = await fetch(`${daemon}v1/status`, { headers }).catch(() => null);
      if (reply?.status === 401) fail("the daemon's token is missing or wrong");
    };
    const query = { token, transcript: transcript ? true : null };
    /** @param {string} name */
    const route = (name) => socketAddress(new URL(`${daemon}v1/streams/${id}/${name}`), query);
    this.#connection = connect(route, { heard, tried, fail });
  }

  /** How far the labels reach. */
  get labelled() {
    return this.#conversation.labelled / 1000;
  }

  /** Who speaks there. */
  get speaking() {
    const speakers = [...this.#conversation.speaking.keys()];
    return speakers.sort((a, b) => speakerNumber(a) - speakerNumber(b));
  }

  /** The names of those speakers who have one. */
  get names() {
    return Object.fromEntries(this.#conversation.names);
  }

  /** @returns {Turn[]} The turns between two times, cut to fit, by start. */
  turns(start = 0, end = Infinity) {
    const [from, to] = [millis(start), millis(end)];
    return (from < to ? this.#conversation.turns(from, to, Infinity) : []).map((turn) => ({
      speaker: turn.speaker,
      start: Math.max(turn.start, from) / 1000,
      end: Math.min(turn.end, to) / 1000,
    }));
  }

  /** @returns {Line[]} With `transcript`, the lines that reach between two times, whole, by start. */
  lines(start = 0, end = Infinity) {
    return this.#transcript.lines.filter((line) => line.end >= start && line.start < end);
  }

  /** @returns {string | null} Who speaks longest between two times, or at an instant. */
  who(/** @type {number} */ start, end = start) {
    /** @type {Map<string, number>} */
    const talk = new Map();
    for (const turn of this.turns(start, Math.max(end, (millis(start) + 1) / 1000))) {
      talk.set(turn.speaker, (talk.get(turn.speaker) ?? 0) + millis(turn.end - turn.start));
    }
    return [...talk].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
  }

  /** Disconnects. The stream goes on at the daemon, and the labels here stay as they are. */
  close() {
    this.#connection.close();
    this.#resolve("closed");
  }
}

/** Follows a stream that someone else sends, across dropped connections and restarts. */
export class Stream extends Labels {
  /**
   * @param {string} id
   * @param {Access} [access]
   */
  constructor(id, access = {}) {
    super(id, access, (route, { heard, tried, fail }) => {
      /** @param {StreamEvent} event */
      const take = (event) => {
        if (event.type !== "error") heard(event);
        else if (!PASSING.includes(event.code)) fail(event.message);
      };
      return new Socket(() => route("events"), take, tried);
    });
  }
}

/** Sends audio as a stream, and loses none of it to a dropped connection or a restart. */
export class Sender extends Labels {
  #sender;

  /**
   * @param {string} id
   * @param {Access & { sampleRate: number, options?: Record<string, string | number | boolean> }} settings
   *   `options` are the audio socket's, such as `latency`, less those of the audio's format.
   */
  constructor(id, { sampleRate, options = {}, ...access }) {
    if (!(Number.isInteger(sampleRate) && sampleRate > 0)) {
      throw new RangeError("sampleRate is the audio's samples a second, such as 48000");
    }
    const format = ["encoding", "sample_rate", "channels"].find((name) => name in options);
    if (format) throw new RangeError(`the audio is mono at sampleRate: leave out ${format}`);
    /** @type {AudioSender | undefined} */
    let sender;
    super(id, access, (route, { heard, tried, fail }) => {
      const address = () => socketAddress(route("audio"), options);
      const mono = { rate: sampleRate, channels: 1 };
      sender = new AudioSender(address, mono, (cause) => cause && fail(cause), heard, tried);
      return sender;
    });
    this.#sender = /** @type {AudioSender} */ (sender);
  }

  /** The stream's time at the end of the audio so far. */
  get time() {
    return this.#sender.time;
  }

  /** @param {Float32Array} audio Mono, within ±1, as Web Audio gives it. */
  push(audio) {
    if (!(audio instanceof Float32Array)) throw new TypeError("the audio is a Float32Array");
    this.#sender.push(audio);
  }

  /** Has all audio so far labelled now, as when a speaker has stopped. The stream goes on. */
  flush() {
    this.#sender.flush();
  }

  /** Ends the stream. The labels are final when `done`, which this returns, is fulfilled. */
  end() {
    this.#sender.end();
    return this.done;
  }
}
