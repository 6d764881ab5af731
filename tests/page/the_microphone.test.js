import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  call,
  eventually,
  lanes,
  openTab,
  shownStream,
} from "./harness/index.js";

test("a call spoken into the microphone brings two lanes", async (t) => {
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

  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Use my microphone" }).click();
  const id = await shownStream(page);
  await lanes(page).nth(1).waitFor();

  // It stays in sight, and can be stopped, on another view.
  await page.getByRole("link", { name: "All streams" }).click();
  await page.getByText("Your microphone is on").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  assert.equal(await page.evaluate(() => window.media.active), false);
  await eventually("the end", async () => (await daemon.get(`v1/streams/${id}`)).state === "ended");
  await page.getByRole("row", { name: id }).getByText("Ended").waitFor();
  await assertAccessible(page);
  assert.deepEqual(errors, []);
});
