import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  Daemon,
  button,
  call,
  drop,
  lanes,
  openFirefoxTab,
  overhear,
  played,
  rows,
  shownStream,
  soundServer,
} from "./harness/index.js";

test("in Firefox, the microphone and a recording are labelled, and their turns play", async (t) => {
  const [daemon, sound] = await Promise.all([Daemon.start(t), soundServer(t)]);
  const file = join(daemon.folder, "call.wav");
  call(11, 14, "-ar 48000", file);
  const prefs = {
    "media.navigator.permission.disabled": true,
    "media.navigator.streams.fake": false,
  };
  const { page, errors } = await openFirefoxTab(t, { sound, prefs });
  await overhear(page);
  await page.goto(daemon.url);

  async function assertFirstTurnPlays() {
    await page.getByText("Final labels").waitFor();
    const [turn] = (await daemon.get(`v1/streams/${await shownStream(page)}/turns`)).turns;
    const { from, to } = await played(page, () => rows(page, "Turns").first().click());
    const whole = Math.abs(from - turn.start) < 0.01 && to > turn.end - 0.1;
    assert(whole, `${from} to ${to} played for ${JSON.stringify(turn)}`);
  }

  await button(page, "Use my microphone").click();
  assert.equal(await button(page, "Microphone and a tab").count(), 0);
  await page.getByText("Listening.").waitFor();
  sound.speak(file);
  await lanes(page).first().waitFor();
  await button(page, "Stop").click();
  await assertFirstTurnPlays();

  await drop(page, "call.wav", readFileSync(file));
  await page.getByRole("heading", { name: /^call-/ }).waitFor();
  await assertFirstTurnPlays();
  const { received, source } = await daemon.get(`v1/streams/${await shownStream(page)}`);
  assert(source === "socket" && Math.abs(received - 3) < 0.001, `${received} s came by ${source}`);
  assert.deepEqual(errors, []);
});
