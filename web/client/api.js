// Requests to the daemon. Every address is relative, so the page also works under a proxy's path.

import { socketAddress } from "./socket.js";
import { token } from "./token.js";

/** A daemon that has not answered by now counts as away. */
const TIMEOUT_MS = 20_000;

/** A request that failed, with the daemon's code, or `unreachable`. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export const failedWith = (error, code) => error instanceof Problem && error.code === code;

/** @param {string} id */
export const streamPath = (id) => `v1/streams/${encodeURIComponent(id)}`;

/**
 * @param {string | URL} path
 * @param {RequestInit} init
 * @returns {Promise<Response>} A successful one; anything else is thrown as a `Problem`.
 */
async function send(path, init) {
  const headers = new Headers(init.headers);
  if (token()) headers.set("authorization", `Bearer ${token()}`);
  const sent = fetch(path, { ...init, headers });
  const response = await sent.catch(() => null);
  if (response?.ok) return response;
  // An answer that is not the daemon's JSON comes from a proxy in front of it.
  const problem = await response?.json().catch(() => null);
  if (problem?.code) throw new Problem(problem.code, problem.message);
  throw new Problem("unreachable", "the daemon does not answer: try again when it is back");
}

/**
 * @param {string} path
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} [method]
 * @param {object} [body]
 */
export const request = (path, method = "GET", body = undefined) =>
  send(path, {
    method,
    headers: body ? { "content-type": "application/json" } : {},
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });

/**
 * Sends a file, for as long as that and the answer take.
 * @param {URL} address
 * @param {Blob} body
 * @param {AbortSignal} signal
 */
export const put = (address, body, signal) => send(address, { method: "PUT", body, signal });

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/**
 * The WebSocket address of one of a stream's routes, with the token.
 * @param {string} id
 * @param {"audio" | "events"} route
 */
export const streamSocket = (id, route) =>
  socketAddress(new URL(`${streamPath(id)}/${route}`, location.href), { token: token() });
