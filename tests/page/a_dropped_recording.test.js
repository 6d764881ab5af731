import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  button,
  call,
  drop,
  lanes,
  openTab,
  overhear,
  played,
  rows,
  shownStream,
} from "./harness/index.js";

test("a dropped recording plays as it is labelled, and one that a browser cannot play is uploaded", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  await overhear(page);
  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Play a recording" }).click({ trial: true });

  for (const [name, bytes, cause] of [
    ["<b>notes.txt", Buffer.from("These are the minutes."), /“<b>notes.txt”.* not audio/],
    ["film.avi", call(11, 12, "-c:a pcm_s16le -f avi"), /AVI files are not supported.*ffmpeg/],
    ["film.mkv", call(11, 12, "-ar 48000 -c:a ac3 -f matroska"), /is in AC-3/],
  ]) {
    await drop(page, name, bytes);
    await page.getByRole("alert").getByText(cause).waitFor();
    assert.match(errors.pop(), /status of 400/);
  }
  assert.deepEqual((await daemon.get("v1/streams")).streams, []);

  // A side on each channel, at another rate than the stream's.
  await page.getByLabel("People").selectOption("2");
  await page.getByLabel("A channel for each side").check();
  const sides = "aeval=val(0)*lt(t\\,3.9)|val(0)*gte(t\\,3.9):c=stereo";
  const recording = call(10.5, 17.5, `-af asetpts=PTS-STARTPTS,${sides} -ar 44100 -f wav`);
  await drop(page, "Réunion (2).wav", recording);
  const id = await shownStream(page);
  assert.match(id, /^reunion-2-\w+$/);
  await page.getByText("Final labels").waitFor();
  const report = await daemon.get(`v1/streams/${id}`);
  assert(Math.abs(report.received - 7) < 0.001, `${report.received} s arrived`);
  assert.equal(report.options.max_speakers, 2);
  assert.deepEqual(
    report.speakers.map(({ channel }) => channel),
    [0, 1],
  );
  await page.getByText("Channel 2").waitFor();
  await page.getByText("start the daemon with --transcriber URL").waitFor();
  await assertAccessible(page);

  // After the end, a turn plays on a click in its lane.
  const [turn] = (await daemon.get(`v1/streams/${id}/turns`)).turns;
  const lane = lanes(page).first().locator("canvas");
  const position = { x: ((await lane.boundingBox()).width * (turn.start + turn.end)) / 14, y: 25 };
  const heard = await played(page, () => lane.click({ position }));
  assert(
    Math.abs(heard.from - turn.start) < 0.01 && heard.to > turn.end - 0.02,
    JSON.stringify(heard),
  );
  assert.equal(await rows(page, "Turns").first().getAttribute("aria-current"), "true");

  // Chromium has no decoder for ALAC.
  await page.getByRole("link", { name: "All streams" }).click();
  assert(await page.getByLabel("A channel for each side").isChecked());
  await page.getByLabel("A channel for each side").uncheck();
  await drop(
    page,
    "memo.m4a",
    call(11, 14, "-c:a alac -movflags empty_moov -frag_duration 500000 -f ipod"),
  );
  await page.getByText("Upload ·").waitFor();
  await button(page, "Add the recording").waitFor();
  assert.match(await shownStream(page), /^memo-/);

  // Too long to decode here. It was written to a pipe, so it does not state its length.
  const long = call(11, 14, "-af apad=whole_dur=3700 -ar 8000 -c:a flac -f matroska");
  await drop(page, "long.mka", long);
  await page.waitForURL(/long-/);
  await page.getByText("Upload ·").waitFor();
  await button(page, "Listen").waitFor();
  assert.deepEqual(errors, []);
});
