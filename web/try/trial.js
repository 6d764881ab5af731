// The one stream that this page may be sending. It goes on while the user looks at other views.

import { sentence } from "../ui/format.js";

/** @import { Source } from "./source.js" */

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

/** Fires `change` whenever `opening`, `sending` or `failure` does. */
export class Trial extends EventTarget {
  /** @type {string | null} What is being waited for, before there is a stream. */
  opening = null;
  /** @type {{ id: string, source: Source, begun: boolean } | null} */
  sending = null;
  /** @type {string | null} */
  failure = null;
  /** What the user has chosen for the next stream. */
  wishes = { people: /** @type {number | null} */ (null), sides: false, transcribe: true };
  /** Counts beginnings and stops, so that a source which opens late is let go. */
  #turn = 0;
  #monitor;
  #sounds;

  /**
   * @param {import("../client/monitor.js").Monitor} monitor
   * @param {import("../listen/sounds.js").Sounds} sounds Is given the sound of each stream.
   */
  constructor(monitor, sounds) {
    super();
    this.#monitor = monitor;
    this.#sounds = sounds;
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

  /**
   * Whether this page sends that stream, and has paused it.
   * @param {string} id
   */
  pauses(id) {
    return this.sending?.id === id && this.sending.source.player?.audio.paused === true;
  }

  /** Ends the stream, or gives up opening one, or dismisses a failure. */
  stop() {
    this.#turn += 1;
    this.sending?.source.close();
    this.#set({});
  }

  /** @param {Source} source */
  #send(source) {
    const id = streamId(source.title);
    const { people, transcribe } = this.wishes;
    const transcribed = transcribe && this.#monitor.status?.transcriber;
    const isCurrent = () => this.sending?.source === source;
    this.#set({ sending: { id, source, begun: false } });
    source.start({
      id,
      options: { num_speakers: people, transcribe: transcribed ? true : null },
      begun: () => {
        if (!isCurrent() || this.sending?.begun) return;
        if (source.sound) this.#sounds.keep(id, source.sound);
        this.#set({ sending: { id, source, begun: true } });
        location.hash = `#/streams/${id}`;
      },
      done: (failure) => {
        if (!isCurrent()) return;
        source.close();
        this.#set({ failure: failure && sentence(failure) });
      },
    });
  }

  /** @param {Partial<Pick<Trial, "opening" | "sending" | "failure">>} state */
  #set({ opening = null, sending = null, failure = null }) {
    Object.assign(this, { opening, sending, failure });
    this.dispatchEvent(new Event("change"));
  }
}
