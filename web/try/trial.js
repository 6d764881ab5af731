// The one stream that this page may be sending: the microphone or a recording. It goes on while
// the user looks at other views.

import { streamSocket } from "../client/api.js";
import { Sender } from "../client/sender.js";
import { sentence } from "../ui/format.js";

/**
 * Audio that is ready to be sent.
 * @typedef {object} Source
 * @property {string} title
 * @property {number} rate
 * @property {(sender: Sender) => void} start
 * @property {() => void} close
 * @property {{ audio: HTMLAudioElement, seconds: number, skip: () => void }} [player] A recording's.
 */

/**
 * A stream id that reads like `title`, and is nobody else's.
 * @param {string} title
 */
function streamId(title) {
  const stem = title
    .replace(/\.\w+$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const words = stem.slice(0, 64).match(/\w+/g) ?? ["recording"];
  return [...words, Math.random().toString(36).slice(2, 7)].join("-").toLowerCase();
}

/** Fires `change` whenever its fields do. */
export class Trial extends EventTarget {
  /** @type {string | null} What is being waited for, before there is a stream. */
  opening = null;
  /** @type {{ id: string, source: Source, sender: Sender } | null} */
  sending = null;
  /** @type {string | null} */
  failure = null;
  /** Counts beginnings and stops, so that a source which opens late is let go. */
  #turn = 0;

  constructor() {
    super();
    addEventListener("pagehide", () => this.stop());
  }

  /**
   * Ends any present stream, begins another, and shows it.
   * @param {string} waitingFor
   * @param {() => Promise<Source>} open
   */
  async begin(waitingFor, open) {
    this.stop();
    const turn = this.#turn;
    this.#set({ opening: waitingFor });
    try {
      const source = await open();
      if (turn === this.#turn) this.#send(source);
      else source.close();
    } catch (error) {
      if (turn === this.#turn) this.#set({ failure: sentence(error) });
    }
  }

  /** Ends the stream, whose labels stay, or gives up opening one, or dismisses a failure. */
  stop() {
    this.#turn += 1;
    this.sending?.sender.end();
    this.sending?.source.close();
    this.#set({});
  }

  /** @param {Source} source */
  #send(source) {
    const id = streamId(source.title);
    const address = () => streamSocket(id, "audio");
    const sender = new Sender(address, source.rate, (failure) => {
      if (this.sending?.sender !== sender) return;
      source.close();
      this.#set({ failure: failure && sentence(failure) });
    });
    source.start(sender);
    this.#set({ sending: { id, source, sender } });
    location.hash = `#/streams/${id}`;
  }

  /** @param {Partial<Pick<Trial, "opening" | "sending" | "failure">>} state */
  #set({ opening = null, sending = null, failure = null }) {
    Object.assign(this, { opening, sending, failure });
    this.dispatchEvent(new Event("change"));
  }
}
