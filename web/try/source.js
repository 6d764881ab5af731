// What the microphone, a recording and an upload have in common.

import { streamSocket } from "../client/api.js";
import { Sender } from "../client/sender.js";
import { socketAddress } from "../client/socket.js";

/**
 * Audio that is ready to be sent.
 * @typedef {object} Source
 * @property {string} title The stream's id is made from it.
 * @property {string} activity What the page says while it is sent.
 * @property {import("../listen/sounds.js").Sound | null} sound
 * @property {(stream: Outlet) => void} start
 * @property {() => void} close Sends no more, and lets go of devices.
 * @property {boolean} [onAir] Whether a microphone is on.
 * @property {boolean} [whole] Whether closing it early loses the stream.
 * @property {{ audio: HTMLAudioElement, seconds: number, skip: () => void }} [player] A recording's.
 */

/**
 * The stream that a source is to make.
 * @typedef {object} Outlet
 * @property {string} id
 * @property {Record<string, number | boolean | null>} options For its query.
 * @property {() => void} begun To be called when it can be shown.
 * @property {(failure: string | null) => void} done To be called when it has ended or was refused.
 */

/**
 * Sends samples on the stream's audio socket, with each channel's speakers kept apart.
 * @param {Outlet} stream
 * @param {{ rate: number, channels: number }} format
 */
export function senderFor({ id, options, begun, done }, format) {
  const query = { ...options, multichannel: format.channels > 1 || null };
  begun();
  return new Sender(() => socketAddress(streamSocket(id, "audio"), query), format, done);
}
