import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Daemon, call, eventually, openTab } from "./harness/index.js";

test("what a MediaRecorder sends is labelled, and a second one goes on after a drop", async (t) => {
  const daemon = await Daemon.start(t);
  const file = join(daemon.folder, "call.wav");
  call(21.8, 27.8, "-ar 48000", file);
  const { page } = await openTab(t, {
    args: [
      "--use-fake-ui-for-media-stream",
      "--use-fake-device-for-media-stream",
      `--use-file-for-fake-audio-capture=${file}`,
    ],
  });
  await page.goto(daemon.url);

  // Records until three more seconds are labelled. Returns the events.
  const record = (query, wanted) =>
    page.evaluate(
      async ([url, constraints]) => {
        const media = await navigator.mediaDevices.getUserMedia(constraints);
        const mimeType = `${constraints.video ? "video" : "audio"}/webm`;
        const recorder = new MediaRecorder(media, { mimeType });
        const socket = new WebSocket(url);
        const events = [];
        socket.onopen = () => recorder.start(100);
        recorder.ondataavailable = ({ data }) => socket.send(data);
        recorder.onstop = () => socket.close();
        socket.onmessage = ({ data }) => {
          events.push(JSON.parse(data));
          if (events.at(-1).labelled > events[0].labelled + 3) recorder.stop();
        };
        await new Promise((resolve) => (socket.onclose = resolve));
        return events;
      },
      [`ws://${daemon.address}/v1/streams/tab/audio?encoding=webm${query}`, wanted],
    );
  const first = await record("", { audio: true });
  const second = await record("&resume=true", { audio: true, video: { width: 64, height: 64 } });

  for (const events of [first, second]) {
    const faults = events.filter(({ type, code }) => type === "error" || code === "not_speech");
    assert.deepEqual(faults, []);
  }
  const { received } = second[0];
  assert(received > 3, `received ${received}`);
  await eventually("speech from both recorders", async () => {
    const { turns } = await daemon.get("v1/streams/tab/turns");
    return turns[0]?.start < received - 1 && turns.at(-1).end > received + 1;
  });
});
