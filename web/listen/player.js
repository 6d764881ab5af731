// A place in a stream, and its sound from there if this tab has it. Times are in milliseconds.

import { soloAudio } from "./solo.js";

/** @import { Sound, Sounds } from "./sounds.js" */
/** @typedef {{ start: number, end: number, speaker?: string | null }} Stretch */

/** Fires `change` when it moves, starts or stops, and a few times a second while it plays. */
export class Player extends EventTarget {
  /** @type {Stretch | null} What was picked last, until the sound goes on past it. */
  picked = null;
  /** @type {string | null} */
  failure = null;
  #audio = soloAudio();
  /** @type {Blob | null} */
  #loaded = null;
  /** @type {number | null} The place, while nothing plays. */
  #rest = null;
  #timer = 0;
  #id;
  #sounds;

  /**
   * @param {string} id The stream's.
   * @param {Sounds} sounds
   * @param {AbortSignal} signal
   */
  constructor(id, sounds, signal) {
    super();
    this.#id = id;
    this.#sounds = sounds;
    this.#audio.onplaying = this.#audio.ontimeupdate = () => this.#mindTheEnd();
    this.#audio.onplay = () => {
      // The keyboard's media key has started it.
      if (this.playing && this.#rest !== null) this.picked = this.#rest = null;
    };
    this.#audio.onpause = () => {
      // This event comes late, and the next stretch may be playing by then.
      if (!this.playing) this.#rest ??= 1000 * this.#audio.currentTime;
      this.#changed();
    };
    signal.addEventListener("abort", () => {
      this.#audio.pause();
      URL.revokeObjectURL(this.#audio.src);
    });
  }

  /** @returns {Sound | undefined} */
  get sound() {
    return this.#sounds.get(this.#id);
  }

  get playing() {
    return !this.#audio.paused;
  }

  /** Null until something has been picked or played. */
  get time() {
    return this.#rest ?? (this.#loaded && 1000 * this.#audio.currentTime);
  }

  /**
   * Goes to a stretch, and plays it if there is sound. Picking the one that plays pauses it.
   * @param {Stretch} stretch
   */
  pick(stretch) {
    if (this.plays(stretch)) return this.pause();
    this.picked = stretch;
    this.#play(stretch.start);
  }

  /** @param {Stretch} stretch */
  plays({ start, speaker }) {
    return this.playing && this.picked?.start === start && this.picked.speaker === speaker;
  }

  /** Plays on from the present place, or from the beginning if that is the end. */
  resume() {
    const time = this.time ?? 0;
    this.picked = null;
    // A file may not tell its length until it has played.
    const { length = 0, blob } = this.sound ?? {};
    const over = time > length - 100 || (this.#audio.ended && blob === this.#loaded);
    this.#play(over ? 0 : time);
  }

  pause() {
    this.#audio.pause();
  }

  /** @param {number} from */
  #play(from) {
    const { sound } = this;
    [this.#rest, this.failure] = [from, null];
    if (sound && from < sound.length) {
      if (sound.blob !== this.#loaded) {
        URL.revokeObjectURL(this.#audio.src);
        this.#audio.src = URL.createObjectURL((this.#loaded = sound.blob));
      }
      this.#rest = null;
      this.#audio.currentTime = from / 1000;
      this.#audio.play().catch((error) => {
        // A pause, or the next stretch, came first.
        if (error.name === "AbortError") return;
        this.pause();
        [this.#rest, this.#loaded] = [from, null];
        this.failure = `“${sound.title}” cannot be played. It may have been moved or changed.`;
        this.#changed();
      });
    } else {
      this.pause();
      if (sound) this.failure = `“${sound.title}” ends before that.`;
    }
    this.#changed();
  }

  /** `timeupdate` is too coarse to stop before the next speaker, so a timer does it. */
  #mindTheEnd() {
    clearTimeout(this.#timer);
    if (this.playing && this.picked) {
      const left = this.picked.end - 1000 * this.#audio.currentTime;
      if (left < 10) this.pause();
      else this.#timer = setTimeout(() => this.#mindTheEnd(), left);
    }
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
