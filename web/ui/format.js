// Numbers and messages as people read them.

/** @import { Report } from "../client/types.js" */

/**
 * A place in a stream: `4:07`, or `1:04:07`.
 * @param {number} millis
 */
export function clock(millis) {
  const seconds = Math.floor(millis / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const parts = hours > 0 ? [hours, minutes, seconds % 60] : [minutes, seconds % 60];
  return parts.map((part, i) => String(part).padStart(i > 0 ? 2 : 1, "0")).join(":");
}

/**
 * A length of time, in its two largest units: `3.2 s`, `4 min 7 s`, `12 d 3 h`.
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 86_400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${Math.floor(s / 86_400)} d ${Math.floor(s / 3600) % 24} h`;
}

/** @param {number} part Of 1. */
export const percent = (part) => (part > 0 && part < 0.005 ? "<1%" : `${Math.round(part * 100)}%`);

const GROUPED = new Intl.NumberFormat("en");

/** @param {number} value */
export const number = (value) => GROUPED.format(value);

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} bytes */
export const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A message or an error, with a capital and a full stop.
 * @param {unknown} cause
 */
export function sentence(cause) {
  const text = cause instanceof Error ? cause.message : String(cause);
  return capitalised(text) + (/[.?!]$/.test(text) ? "" : ".");
}

/**
 * Where a stream's audio comes from: the devices really open, an upload, or a socket and its format.
 * @param {Report} report
 */
export function source({ source: kind, inputs, options }) {
  if (kind === "capture") {
    const devices = inputs.map((input) => input.opened?.description ?? `${input.wanted} (missing)`);
    return devices.join(" + ") || "Capture";
  }
  if (kind === "upload") return "Upload";
  const channels = ["mono", "stereo"][options.channels - 1] ?? `${options.channels} channels`;
  return `WebSocket, ${options.sample_rate / 1000} kHz ${channels}`;
}
