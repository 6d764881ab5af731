import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  call,
  drop,
  lanes,
  openTab,
  shownStream,
} from "./harness/index.js";

test("a dropped recording plays, brings two lanes, and can be downloaded", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Play a recording" }).click({ trial: true });

  await drop(page, "<b>notes.txt", Buffer.from("These are the minutes."));
  await page.getByRole("alert").getByText("finds no audio in “<b>notes.txt”").waitFor();
  assert.deepEqual((await daemon.get("v1/streams")).streams, []);

  // Stereo with the talk on the right only, at another rate than the stream's.
  const recording = call(10.5, 27.5, "-af pan=stereo|c1=c0 -ar 44100 -f wav");
  await drop(page, "Réunion (2).wav", recording);
  const id = await shownStream(page);
  assert.match(id, /^reunion-2-\w+$/);
  await lanes(page).first().waitFor();
  await page.getByText("Final labels").waitFor();
  assert.equal(await lanes(page).count(), 2);
  const { received } = await daemon.get(`v1/streams/${id}`);
  assert(Math.abs(received - 17) < 0.001, `${received} s arrived`);
  await assertAccessible(page);

  for (const format of ["rttm", "json"]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: `Download ${format}` }).click(),
    ]);
    const expected = await daemon.request(`v1/streams/${id}/turns?format=${format}`);
    assert.equal(download.suggestedFilename(), `${id}.${format}`);
    assert.equal(readFileSync(await download.path(), "utf8"), await expected.text());
  }

  // Written to a pipe, so it does not state its length.
  const tooLong = call(0, 1, "-af apad=whole_dur=3700 -ar 8000 -c:a flac -f matroska");
  await drop(page, "long.mka", tooLong);
  await page.getByRole("alert").getByText("up to an hour").waitFor();
  assert.deepEqual(errors, []);
});
