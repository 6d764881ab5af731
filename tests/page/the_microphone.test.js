import assert from "node:assert/strict";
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
  openTab,
  overhear,
  played,
  rows,
  shownStream,
} from "./harness/index.js";

test("a call spoken into the microphone brings two lanes and can be heard again; a tab adds a channel", async (t) => {
  const daemon = await Daemon.start(t);
  const file = join(daemon.folder, "call.wav");
  call(10.5, 28, "-ar 48000", file);
  const { page, errors } = await openTab(t, {
    args: [
      "--use-fake-ui-for-media-stream",
      "--use-fake-device-for-media-stream",
      `--use-file-for-fake-audio-capture=${file}`,
    ],
  });
  await page.addInitScript(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (window.media = await open(wanted));
  });

  await overhear(page);
  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Use my microphone" }).click();
  const id = await shownStream(page);
  await lanes(page).nth(1).waitFor();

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
  const heard = await played(page, () => rows(page, "Turns").last().click());
  const kept = await page.evaluate(() => window.heard[0].audio.duration);
  assert(Math.abs(heard.from - turns.at(-1).start) < 0.01, `it played from ${heard.from}`);
  assert(Math.abs(kept - labelled) < 0.05, `${kept} s were kept of ${labelled}`);

  await page.getByRole("link", { name: "All streams" }).click();
  await button(page, "Microphone and a tab").click();
  await page.getByText("stereo · a channel for each side").waitFor();
  await page.getByText("Channel 1").waitFor();
  assert.deepEqual(errors, []);
});
