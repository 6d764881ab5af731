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

/** @returns {Promise<import("./trial.js").Source>} */
export async function openMicrophone() {
  if (!isSecureContext) {
    throw new Error(
      "browsers give the microphone only to localhost and HTTPS: reach the daemon through `ssh -L` or an HTTPS proxy, or use a recording",
    );
  }
  const media = await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED }).catch((error) => {
    throw new Error(REFUSALS.get(error.name) ?? error.message);
  });
  const context = new AudioContext();
  function close() {
    for (const track of media.getTracks()) track.stop();
    void context.close();
  }
  await context.audioWorklet.addModule(new URL("worklet.js", import.meta.url)).catch((error) => {
    close();
    throw error;
  });
  const mono = /** @type {const} */ ({ channelCount: 1, channelCountMode: "explicit" });
  const tap = new AudioWorkletNode(context, "tap", { numberOfOutputs: 0, ...mono });
  return {
    title: "Microphone",
    rate: context.sampleRate,
    start(sender) {
      tap.port.onmessage = ({ data }) => sender.push(data);
      context.createMediaStreamSource(media).connect(tap);
      // It was unplugged, or the permission was taken back.
      media.getAudioTracks()[0]?.addEventListener("ended", () => sender.end());
    },
    close,
  };
}
