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
 * @property {number} received
 * @property {number} lag
 * @property {number | null} level
 * @property {{ speaker: string, name: string | null, speaking: boolean }[]} speakers
 * @property {Warning[]} warnings
 */

/**
 * @typedef {object} Input
 * @property {string} wanted
 * @property {{ description: string } | null} opened
 * @property {string | null} error
 * @property {number | null} level_db
 */

/** @typedef {{ file: string, received: number, total: number | null }} Download */
/** @typedef {{ code: string, message: string }} Warning */
/** @typedef {{ encoding: string, sample_rate: number, channels: number, latency: number }} Options */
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
 *   | { type: "merge", from: string, into: string }
 *   | { type: "name", speaker: string, name: string | null }
 *   | { type: "progress", received: number, labelled: number, saved: number }
 *   | { type: "warning" | "error", code: string, message: string }
 *   | { type: "ended", time: number, reason: string }} StreamEvent
 */

export {};
