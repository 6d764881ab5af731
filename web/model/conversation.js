// A stream's labels, kept equal to the daemon's by applying its events. Times here are whole
// milliseconds, so that turns which touch compare as equal.

import { Spans } from "./spans.js";

/** @import { Snapshot, StreamEvent, Turn } from "../client/types.js" */

/** As many as a daemon keeps by default. Past it the oldest go, so an open page stays small. */
export const MAX_TURNS = 100_000;

/** @param {number} seconds */
export const millis = (seconds) => Math.round(seconds * 1000);

/** @param {string} speaker Such as `S12`. */
export const speakerNumber = (speaker) => Number(speaker.slice(1));

export class Conversation {
  /** @type {Map<string, Spans>} Each speaker's turns. An open one is stored up to `labelled`. */
  lanes = new Map();
  /** When two or more speak at once. */
  overlap = new Spans();
  /** @type {Map<string, number>} Who speaks now, and up to when that is stored. */
  speaking = new Map();
  /** @type {Map<string, string>} */
  names = new Map();
  labelled = 0;
  /** Turns before this were dropped. */
  keptFrom = 0;
  /** @type {string | null} Why the stream ended, if it has. */
  ended = null;
  /** Rises with every event. */
  version = 0;
  /** The earliest time at which the event being applied has changed a turn. */
  #changedFrom = Infinity;

  /** Everyone with a turn, in order of appearance. */
  get speakers() {
    return [...this.lanes.keys()].sort((a, b) => speakerNumber(a) - speakerNumber(b));
  }

  /** Everyone's talk time together. */
  get talk() {
    return [...this.lanes.values()].reduce((sum, lane) => sum + lane.total, 0);
  }

  /** @param {StreamEvent} event */
  apply(event) {
    switch (event.type) {
      case "snapshot":
        this.#replace(event);
        break;
      case "speaker_start":
        this.speaking.set(event.speaker, millis(event.time));
        break;
      case "speaker_end":
        this.#extend(event.speaker, millis(event.time));
        this.speaking.delete(event.speaker);
        break;
      case "revision":
        this.#revise(millis(event.start), millis(event.end), event.turns);
        break;
      case "merge":
        this.#merge(event.from, event.into);
        break;
      case "name":
        if (event.name === null) this.names.delete(event.speaker);
        else this.names.set(event.speaker, event.name);
        break;
      case "progress":
        this.#advance(millis(event.labelled));
        break;
      case "ended":
        this.#advance(millis(event.time));
        this.speaking.clear();
        this.ended = event.reason;
        break;
    }
    this.#findOverlap();
    this.#tidy();
    this.version += 1;
  }

  /**
   * The last turns that reach between `from` and `to`, uncut, by start.
   * @param {number} from
   * @param {number} to
   * @param {number} most
   * @returns {Turn[]} In milliseconds.
   */
  turns(from, to, most) {
    const turns = this.speakers.flatMap((speaker) =>
      this.#lane(speaker)
        .within(from, to)
        .slice(-most)
        .map(([start, end]) => ({ speaker, start, end })),
    );
    return turns.sort((a, b) => a.start - b.start).slice(-most);
  }

  /** @param {Snapshot} snapshot */
  #replace(snapshot) {
    this.lanes.clear();
    this.labelled = millis(snapshot.labelled);
    this.keptFrom = millis(snapshot.kept_from);
    this.speaking = new Map(snapshot.speaking.map((speaker) => [speaker, this.labelled]));
    this.names = new Map(Object.entries(snapshot.names));
    this.ended = null;
    this.#revise(0, 0, snapshot.turns);
  }

  /** @param {number} time */
  #advance(time) {
    this.labelled = time;
    for (const speaker of this.speaking.keys()) this.#extend(speaker, time);
  }

  /**
   * Stores an open turn up to `time`.
   * @param {string} speaker
   * @param {number} time
   */
  #extend(speaker, time) {
    const since = this.speaking.get(speaker) ?? Infinity;
    if (since >= time) return;
    this.#lane(speaker).insert(since, time);
    this.speaking.set(speaker, time);
    this.#changedFrom = Math.min(this.#changedFrom, since);
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {Turn[]} turns
   */
  #revise(start, end, turns) {
    for (const speaker of this.speaking.keys()) this.#extend(speaker, end);
    for (const lane of this.lanes.values()) lane.erase(start, end);
    for (const turn of turns) this.#lane(turn.speaker).insert(millis(turn.start), millis(turn.end));
    this.#changedFrom = Math.min(this.#changedFrom, start);
  }

  /**
   * @param {string} from
   * @param {string} into
   */
  #merge(from, into) {
    for (const [start, end] of this.#lane(from).all) this.#lane(into).insert(start, end);
    this.lanes.delete(from);
    const name = this.names.get(into) ?? this.names.get(from);
    if (name) this.names.set(into, name);
    this.names.delete(from);
    this.#changedFrom = 0;
  }

  /** @param {string} speaker */
  #lane(speaker) {
    const lane = this.lanes.get(speaker) ?? new Spans();
    this.lanes.set(speaker, lane);
    return lane;
  }

  /** Works out the overlap again, from the earliest change on. */
  #findOverlap() {
    const from = this.#changedFrom;
    this.#changedFrom = Infinity;
    this.overlap.erase(from, Infinity);
    const spans = [...this.lanes.values()].flatMap((lane) => lane.within(from, Infinity));
    let reached = 0;
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      this.overlap.insert(start, Math.min(end, reached));
      reached = Math.max(reached, end);
    }
  }

  /** Keeps to the limit, a tenth of the time at a go, and drops empty lanes. */
  #tidy() {
    const lanes = [...this.lanes.values()];
    while (lanes.reduce((sum, lane) => sum + lane.all.length, 0) > MAX_TURNS) {
      this.keptFrom += Math.max(1000, Math.round((this.labelled - this.keptFrom) / 10));
      for (const spans of [...lanes, this.overlap]) spans.erase(0, this.keptFrom);
    }
    for (const [speaker, lane] of this.lanes) {
      if (lane.total === 0) this.lanes.delete(speaker);
    }
  }
}
