// The microphone, alone or with the sound of another tab, as a call in the browser has it.

import { Tape } from "../listen/tape.js";
import { senderFor } from "./source.js";

/** @import { Source } from "./source.js" */

const REFUSALS = new Map([
  [
    "NotAllowedError",
    "the browser was not allowed to use the microphone: allow it in the site's settings, beside the address",
  ],
  ["NotFoundError", "the browser finds no microphone: plug one in, or use a recording"],
  ["NotReadableError", "the microphone cannot be opened: another program may hold it"],
]);

/** The browser's clean-up is made for one talker on a call, and would take the other voices out. */
const UNTOUCHED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/** Every desktop browser shares a picture. Those that share sound too know this constraint. */
export const sharesTabs = () =>
  "getDisplayMedia" in (navigator.mediaDevices ?? {}) &&
  "suppressLocalAudioPlayback" in navigator.mediaDevices.getSupportedConstraints();

/** @param {MediaStream[]} media */
const release = (media) => media.forEach((each) => each.getTracks().forEach((it) => it.stop()));

/** @param {number} channels How many are wanted. */
async function askForMicrophone(channels) {
  if (!isSecureContext) {
    throw new Error(
      "browsers give the microphone only to localhost and HTTPS: reach the daemon through `ssh -L` or an HTTPS proxy, or use a recording",
    );
  }
  const audio = { ...UNTOUCHED, ...(channels > 1 && { channelCount: channels }) };
  return navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(REFUSALS.get(error.name) ?? error.message);
  });
}

async function askForTab() {
  // Sound is only ever shared with a picture, which is not used.
  const video = { displaySurface: "browser", frameRate: 1, width: 320 };
  const asked = navigator.mediaDevices.getDisplayMedia({ video, audio: UNTOUCHED });
  const tab = await asked.catch((error) => {
    throw new Error(error.name === "NotAllowedError" ? "no tab was shared" : error.message);
  });
  if (tab.getAudioTracks().length > 0) return tab;
  release([tab]);
  throw new Error("that was shared without its sound: choose a tab, and share its audio too");
}

/**
 * @param {boolean} sides Whether a stereo input has a side of the talk on each channel.
 * @returns {Promise<Source>}
 */
export async function openMicrophone(sides) {
  const microphone = await askForMicrophone(sides ? 2 : 1);
  const stereo = microphone.getAudioTracks()[0]?.getSettings().channelCount === 2;
  return tapped("Microphone", "Your microphone is on", [microphone], sides && stereo ? 2 : 1);
}

/** @returns {Promise<Source>} The microphone on the first channel, and the tab on the second. */
export async function openCall() {
  // This comes first, as a browser allows it only just after a click.
  const tab = await askForTab();
  const microphone = await askForMicrophone(1).catch((error) => {
    release([tab]);
    throw error;
  });
  return tapped("Call", "Your microphone and a tab are on", [microphone, tab], 2);
}

/**
 * @param {string} title
 * @param {string} activity
 * @param {MediaStream[]} media The microphone first. If there are several, each is a channel.
 * @param {number} channels
 * @returns {Promise<Source>}
 */
async function tapped(title, activity, media, channels) {
  const context = new AudioContext();
  /** @type {import("../client/sender.js").Sender | undefined} */
  let sender;
  function close() {
    sender?.end();
    release(media);
    void context.close();
  }
  await context.audioWorklet.addModule(new URL("worklet.js", import.meta.url)).catch((error) => {
    close();
    throw error;
  });
  const mix = /** @type {const} */ ({ channelCount: channels, channelCountMode: "explicit" });
  const tap = new AudioWorkletNode(context, "tap", { numberOfOutputs: 0, ...mix });
  const inlet = media.length > 1 ? context.createChannelMerger(media.length) : tap;
  const format = { rate: context.sampleRate, channels };
  const sound = new Tape(title, format);
  return {
    title,
    activity,
    sound,
    onAir: true,
    start(stream) {
      sender = senderFor(stream, format);
      tap.port.onmessage = ({ data }) => [sender, sound].forEach((each) => each?.push(data));
      media.forEach((each, i) => context.createMediaStreamSource(each).connect(inlet, 0, i));
      if (inlet !== tap) inlet.connect(tap);
      // It was unplugged, or the permission was taken back. A tab that closes is only silent.
      media[0]?.getAudioTracks()[0]?.addEventListener("ended", () => sender?.end());
    },
    close,
  };
}
