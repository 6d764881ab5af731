import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  button,
  call,
  eventually,
  focused,
  lanes,
  newTab,
  openTab,
  overhear,
  played,
  rows,
  shownStream,
  soundServer,
} from "./harness/index.js";

test("a call spoken into the microphone brings lanes and words, and can be heard again; a tab adds a channel", async (t) => {
  const transcriber = createServer((request, response) =>
    request.resume().on("end", () => response.end('{"text":"Some words."}')),
  );
  await once(transcriber.listen(0, "127.0.0.1"), "listening");
  t.after(() => transcriber.close());
  const config = `transcriber.url = "http://127.0.0.1:${transcriber.address().port}/v1"`;
  const [daemon, sound] = await Promise.all([Daemon.start(t, { config }), soundServer(t)]);
  const file = join(daemon.folder, "call.wav");
  call(10.5, 28, "-af aloop=loop=9:size=280000", file);
  const { page, errors } = await openTab(t, {
    args: ["--auto-select-tab-capture-source-by-title=The far side"],
    sound,
    permissions: ["microphone"],
  });
  await page.addInitScript(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.media = await open(wanted));
  });

  await overhear(page);
  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Use my microphone" }).click();
  const id = await shownStream(page);
  sound.speak(file);
  await lanes(page).nth(1).waitFor();
  await rows(page, "Transcript").getByText("Some words.").first().waitFor();

  // It stays in sight, and can be stopped, on another view.
  await page.getByRole("link", { name: "All streams" }).click();
  await page.getByText("Your microphone is on").waitFor();
  await page.getByRole("button", { name: "Stop" }).press("Enter");
  await focused(button(page, "Use my microphone"));
  assert.equal(await page.evaluate(() => window.media.active), false);
  await eventually("the end", async () => (await daemon.get(`v1/streams/${id}`)).state === "ended");
  await page.getByRole("row", { name: id }).getByText("Ended").waitFor();
  await assertAccessible(page);

  // What was kept of it is as long as the stream.
  await page.getByRole("link", { name: id }).click();
  const { turns, labelled } = await daemon.get(`v1/streams/${id}/turns`);
  await button(page, "Turns").click();
  const heard = await played(page, () => rows(page, "Turns").last().click());
  const kept = await page.evaluate(() => window.heard[0].audio.duration);
  assert(Math.abs(heard.from - turns.at(-1).start) < 0.01, `it played from ${heard.from}`);
  assert(Math.abs(kept - labelled) < 0.05, `${kept} s were kept of ${labelled}`);

  // Another tab speaks, and so does the microphone.
  const { page: far } = await newTab(page.context());
  await far.goto(`${daemon.url}healthz`);
  await far.evaluate(
    (base64) => {
      document.title = "The far side";
      return Object.assign(new Audio(`data:audio/wav;base64,${base64}`), { loop: true }).play();
    },
    call(22, 27, "-f wav").toString("base64"),
  );
  await page.bringToFront();
  await page.getByRole("link", { name: "All streams" }).click();
  await page.getByLabel("Transcribe").uncheck();
  await button(page, "Microphone and a tab").click();
  await page.getByText("send a stream with transcribe=true").waitFor();
  await page.getByText("Channel 1").first().waitFor();
  await page.getByText("Channel 2").first().waitFor();
  assert.deepEqual(errors, []);
});
