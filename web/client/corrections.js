// Names, merges and moves, and taking them back. The daemon has no undo: each correction here
// notes how things stood before it, and is taken back by further corrections.

import { millis } from "../model/conversation.js";
import { Spans } from "../model/spans.js";
import { movesBack } from "../model/undoing.js";
import { failedWith, get, request, streamPath } from "./api.js";

/** @import { Move } from "../model/undoing.js" */
/** @import { Turn } from "./types.js" */

/**
 * What was done, with the names as they were before.
 * @typedef {{ speaker: string, names: Record<string, string> } & (
 *   | { kind: "name", name: string | null }
 *   | { kind: "merge", to: string, moves: Move[] }
 *   | { kind: "move", to: string, moves: Move[], start: number })} Step
 */

/** Parting two speakers can take hundreds of moves, and each waits for the daemon's disk. */
const AT_ONCE = 5;
const MOST_STEPS = 100;

/** Fires `change` when the stream has been changed, and when `undoing` has. */
export class Corrections extends EventTarget {
  /** @type {Step[]} What can be undone, the newest last. */
  steps = [];
  undoing = false;
  /** @type {Map<string, string>} The daemon never uses an id again, so people come back under new ones. */
  #successors = new Map();
  #path;

  /** @param {string} id The stream's. */
  constructor(id) {
    super();
    this.#path = streamPath(id);
  }

  /**
   * @param {string} speaker
   * @param {string | null} name
   * @param {boolean} [remember] Their voice, which no undo forgets.
   */
  async name(speaker, name, remember = false) {
    const { names } = await this.#before(0, 0);
    const given = (await this.#name(speaker, name, remember)).name;
    if (given !== (names[speaker] ?? null))
      this.#did({ kind: "name", speaker, names, name: given });
  }

  /**
   * @param {string} speaker
   * @param {string} to
   */
  async merge(speaker, to) {
    const { names, of } = await this.#before(0, 1e15);
    await request(`${this.#path}/speakers/${speaker}/merge`, "POST", { into: to });
    this.#did({ kind: "merge", speaker, names, to, moves: movesBack(of(speaker), of(to)) });
  }

  /**
   * @param {Turn} stretch In milliseconds.
   * @param {string} wanted A speaker, or `new`.
   */
  async move({ speaker, start, end }, wanted) {
    const { names, of } = await this.#before(start, end);
    if (of(speaker).total === 0) {
      throw new Error("these words lie between turns, and go with the nearest: move that turn");
    }
    const to = await this.#move({ start, end, also: false }, speaker, wanted);
    this.#did({ kind: "move", speaker, names, to, start, moves: movesBack(of(speaker), of(to)) });
  }

  /** @returns {Promise<Step | undefined>} The step that was taken back. */
  async undo() {
    const step = this.steps.at(-1);
    if (!step || this.undoing) return;
    this.undoing = true;
    this.#changed();
    let keep = false;
    try {
      await this.#takeBack(step);
      return step;
    } catch (error) {
      // Any other refusal would come again, and stand in the way of the older steps.
      keep = ["unreachable", "not_ready", "restarting"].some((code) => failedWith(error, code));
      throw error;
    } finally {
      if (!keep) this.steps = this.steps.filter((each) => each !== step);
      this.undoing = false;
      this.#changed();
    }
  }

  /** Drops all steps, as when the id has gone to another stream. */
  forget() {
    this.steps = [];
    this.#successors.clear();
    this.#changed();
  }

  /**
   * The id that a speaker has by now.
   * @param {string} speaker
   * @returns {string}
   */
  present(speaker) {
    const successor = this.#successors.get(speaker);
    return successor ? this.present(successor) : speaker;
  }

  /** @param {Step} step */
  async #takeBack(step) {
    const old = this.present(step.speaker);
    const name = step.names[step.speaker] ?? null;
    if (step.kind === "name") return void (await this.#name(old, name));

    const from = this.present(step.to);
    const [first, ...rest] = step.moves;
    if (!first) return;
    // A speaker who was merged away is gone, and one who has lost their last turn may be.
    const merged = step.kind === "merge" && old === step.speaker;
    const speaker = await this.#move(first, from, merged ? "new" : old).catch((error) => {
      if (!failedWith(error, "not_found")) throw error;
      return this.#move(first, from, "new");
    });
    if (speaker !== old) this.#successors.set(old, speaker);
    // The receiver may have inherited the name.
    if (name && step.kind === "merge" && !step.names[step.to]) await this.#name(from, null);
    if (name && speaker !== step.speaker) await this.#name(speaker, name);
    const work = async () => {
      for (let move; (move = rest.shift());) await this.#move(move, from, speaker);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  /**
   * The names, and each speaker's turns in a stretch, from the daemon: the page's may be a moment old.
   * @param {number} start
   * @param {number} end
   */
  async #before(start, end) {
    /** @type {{ turns: Turn[], names: Record<string, string> }} */
    const { turns, names } = await get(`${this.#path}/turns?from=${start / 1000}&to=${end / 1000}`);
    /** @param {string} speaker */
    function of(speaker) {
      const spans = new Spans();
      for (const turn of turns) {
        if (turn.speaker === speaker) spans.insert(millis(turn.start), millis(turn.end));
      }
      return spans;
    }
    return { names, of };
  }

  /**
   * @param {string} speaker
   * @param {string | null} name
   * @returns {Promise<{ name: string | null }>}
   */
  async #name(speaker, name, remember = false) {
    return (await request(`${this.#path}/speakers/${speaker}`, "PATCH", { name, remember })).json();
  }

  /**
   * @param {Move} move
   * @param {string} from
   * @param {string} speaker
   * @returns {Promise<string>} The receiver's id.
   */
  async #move({ start, end, also }, from, speaker) {
    const body = { start: start / 1000, end: end / 1000, from, speaker, ...(also && { also }) };
    return (await (await request(`${this.#path}/turns`, "PATCH", body)).json()).speaker;
  }

  /** @param {Step} step */
  #did(step) {
    this.steps = [...this.steps, step].slice(-MOST_STEPS);
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
