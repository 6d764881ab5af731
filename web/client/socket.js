/** @import { StreamEvent } from "./types.js" */

/** The stream ended, or the daemon refused: another try would get the same. */
const FINAL_CLOSES = [1000, 1008];
/** The codes of errors that another try may not meet. */
export const PASSING = ["fault", "full", "not_ready"];
const RETRY_MS = 1000;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * @param {URL | string} route
 * @param {Query} query Null and undefined are left out.
 */
export function withQuery(route, query) {
  const address = new URL(route);
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined) address.searchParams.set(name, String(value));
  }
  return address;
}

/**
 * The WebSocket address of a route.
 * @param {URL} route
 * @param {Query} query
 */
export const socketAddress = (route, query = {}) =>
  withQuery(route.href.replace(/^http/, "ws"), query);

/** One of a stream's sockets, which comes back by itself until the daemon closes it for good. */
export class Socket {
  /** @type {WebSocket | undefined} */
  wire;
  #timer = 0;
  #address;
  #heard;
  #tried;

  /**
   * @param {() => URL} address That of each try.
   * @param {(event: StreamEvent) => void} heard
   * @param {(opened: boolean) => void} [tried] Told how each try went.
   */
  constructor(address, heard, tried = () => {}) {
    this.#tried = tried;
    this.#address = address;
    this.#heard = heard;
    this.open();
  }

  /** Connects afresh. */
  open() {
    this.close();
    this.wire = new WebSocket(this.#address());
    this.wire.onopen = () => this.#tried(true);
    this.wire.onerror = () => this.#tried(false);
    this.wire.onmessage = ({ data }) => this.#heard(JSON.parse(data));
    this.wire.onclose = ({ code }) => {
      if (!FINAL_CLOSES.includes(code)) this.#timer = setTimeout(() => this.open(), RETRY_MS);
    };
  }

  close() {
    clearTimeout(this.#timer);
    if (!this.wire) return;
    const wire = this.wire;
    wire.onmessage = wire.onerror = wire.onclose = null;
    // Browsers log an error for a socket that is closed before it has opened.
    if (wire.readyState === WebSocket.CONNECTING) wire.onopen = () => wire.close();
    else wire.close();
  }
}
