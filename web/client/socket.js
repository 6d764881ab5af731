import { socketAddress } from "./api.js";
import { token } from "./token.js";

/** @import { StreamEvent } from "./types.js" */

/** The stream ended, or the daemon refused: another try would get the same. */
const FINAL_CLOSES = [1000, 1008];
const RETRY_MS = 1000;

/** One of a stream's sockets, which comes back by itself until the daemon closes it for good. */
export class Socket {
  /** @type {WebSocket | undefined} */
  wire;
  #timer = 0;
  #path;
  #heard;
  #tried;

  /**
   * @param {() => string} path The route and query of each try.
   * @param {(event: StreamEvent) => void} heard
   * @param {(opened: boolean) => void} [tried] Told how each try went.
   */
  constructor(path, heard, tried = () => {}) {
    this.#tried = tried;
    this.#path = path;
    this.#heard = heard;
    this.open();
  }

  /** Connects afresh. */
  open() {
    this.close();
    const address = socketAddress(this.#path());
    const secret = token();
    if (secret) address.searchParams.set("token", secret);
    this.wire = new WebSocket(address);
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
