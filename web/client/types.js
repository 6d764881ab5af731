// What the daemon's routes and sockets send, as far as the page reads it. Times are in seconds.

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} uptime
 * @property {boolean} ready
 * @property {string | null} reason
 * @property {Download | null} download
 * @property {Warning[]} warnings
 * @property {Engine | null} engine
 * @property {{ url: string } | null} transcriber
 * @property {{ live: number, waiting: number, ended: number, limit: number }} streams
 * @property {number} lag
 * @property {string | null} saving_error
 */

/**
 * @typedef {object} Engine
 * @property {string} device
 * @property {string} name
 * @property {string} precision
 * @property {string | null} fallback
 * @property {string} segmentation
 * @property {string} embedder
 * @property {number} capacity
 * @property {number} usable
 * @property {number} demand
 */

/**
 * @typedef {object} Report
 * @property {string} id
 * @property {"live" | "waiting" | "ended"} state
 * @property {string} source
 * @property {Input[]} inputs
 * @property {Options} options
 * @property {number} version
 * @property {number} received
 * @property {number} labelled
 * @property {number} lag
 * @property {number | null} level
 * @property {{ speaker: string, name: string | null, speaking: boolean, channel?: number }[]} speakers
 * @property {Warning[]} warnings
 */

/**
 * @typedef {object} Input
 * @property {string} wanted
 * @property {{ description: string } | null} opened
 * @property {string | null} error
 * @property {number | null} level_db
 */

/**
 * @typedef {object} Options
 * @property {number} sample_rate
 * @property {number} channels
 * @property {number} latency
 * @property {boolean} [multichannel]
 * @property {boolean} [transcribe]
 * @property {number | null} [min_speakers]
 * @property {number | null} [max_speakers]
 */

/**
 * @typedef {object} Line
 * @property {string | null} speaker
 * @property {string | null} name
 * @property {number} start
 * @property {number} end
 * @property {string} text
 * @property {[from: number, to: number][]} [unsure]
 * @property {boolean} [gap]
 */

/** @typedef {{ word: string, start: number, end: number, speaker: string | null }} Word */
/** @typedef {{ file: string, received: number, total: number | null }} Download */
/** @typedef {{ code: string, message: string }} Warning */
/** @typedef {{ speaker: string, start: number, end: number }} Turn */
/** @typedef {{ name: string, embedder: string, stored_at: number, usable: boolean }} Voice */

/**
 * @typedef {object} Snapshot
 * @property {"snapshot"} type
 * @property {number} received
 * @property {number} labelled
 * @property {number} kept_from
 * @property {Turn[]} turns
 * @property {string[]} speaking
 * @property {Record<string, string>} names
 */

/**
 * @typedef {Snapshot
 *   | { type: "speaker_start" | "speaker_end", speaker: string, time: number }
 *   | { type: "revision", start: number, end: number, turns: Turn[] }
 *   | { type: "transcript", start: number, end: number, lines: Line[] }
 *   | { type: "merge", from: string, into: string }
 *   | { type: "name", speaker: string, name: string | null }
 *   | { type: "progress", received: number, labelled: number, saved: number }
 *   | { type: "warning" | "error", code: string, message: string }
 *   | { type: "ended", time: number, reason: string }} StreamEvent
 */

export {};
