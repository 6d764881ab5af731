import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  Daemon,
  PHONE,
  assertAccessible,
  button,
  call,
  chooseFile,
  eventually,
  focused,
  lanes,
  newTab,
  openTab,
  overhear,
  played,
  rows,
  wordsOfCall,
} from "./harness/index.js";

const STREAM = "v1/streams/call";

test("an ended call is read, heard, corrected and put back, and another tab follows", async (t) => {
  const daemon = await Daemon.start(t);
  const [file, other] = ["call.ogg", "other.wav"].map((name) => join(daemon.folder, name));
  call(10.5, 28, "-c:a libvorbis", file);
  call(0, 2, "-f wav", other);
  await daemon.label("call", call(10.5, 28));
  // Both speak here, whatever the networks have made of it.
  await daemon.send("PATCH", `${STREAM}/turns`, { start: 12, end: 13, speaker: "S1", also: true });

  const { page, errors } = await openTab(t);
  const { page: phone } = await newTab(page.context());
  await phone.setViewportSize(PHONE);
  await overhear(page);
  for (const tab of [page, phone]) await tab.goto(`${daemon.url}#/streams/call`);
  const dialog = page.getByRole("dialog");
  const saying = (hasText) => rows(page, "Transcript").filter({ hasText });
  const state = async () =>
    (({ turns, names }) => ({ turns, names }))(await daemon.get(`${STREAM}/turns`));

  /** Waits until both tabs show the daemon's lines, and returns those. */
  const agreedLines = () =>
    eventually("both tabs to show the daemon's lines", async () => {
      const { lines } = await daemon.get(`${STREAM}/transcript`);
      const expected = lines.flatMap(({ speaker, name, text }) => [
        name ?? speaker.replace("S", "Speaker "),
        text,
      ]);
      for (const tab of [page, phone]) {
        assert.deepEqual(await tab.locator(".line :is(.name, p)").allTextContents(), expected);
      }
      return lines;
    });
  const corrected = async (said) => {
    await page.getByRole("status").getByText(said).waitFor();
    return agreedLines();
  };

  // Words that come after the end.
  await phone.getByText("Final labels").waitFor();
  await daemon.send("POST", `${STREAM}/words?keep=true`, wordsOfCall(10.5, 28));
  const texas = (await agreedLines()).find(({ text }) => text.includes("Texas"));
  assert.equal(texas.speaker, "S2");

  // Its recording, after two files that are not.
  writeFileSync(`${other}.txt`, "Minutes");
  await chooseFile(page, "Add the recording", `${other}.txt`);
  await page.getByText("cannot play “other.wav.txt”").waitFor();
  await chooseFile(page, "Add the recording", other);
  await page.getByText("It lasts 0:02 and the stream 0:17").waitFor();
  await chooseFile(page, "Another file", file);
  await page.getByText("It lasts").waitFor({ state: "detached" });
  const { from, to } = await played(page, () => saying("Texas").click());
  assert(
    Math.abs(from - texas.start) < 0.01 && to > texas.end - 0.02 && to < 16,
    `${from} to ${to}`,
  );

  // A sample is theirs alone, and stops with its dialog.
  const sample = await played(page, async () => {
    await button(lanes(page), "Speaker 2").click();
    await dialog.getByRole("button", { name: "Play a sample", exact: true }).click();
    await dialog.getByRole("textbox").fill("Sheila Ó");
    await dialog.getByRole("textbox").press("Enter");
  });
  await corrected(/Speaker 2.* is now .*Sheila Ó/);
  const { turns: there } = await daemon.get(
    `${STREAM}/turns?from=${sample.from}&to=${sample.to + 0.01}`,
  );
  assert.deepEqual(
    there.map(({ speaker }) => speaker),
    ["S2"],
  );
  const named = await state();

  for (const [format, suffix, route, holds] of [
    ["Text", "txt", "transcript?format=text", "Sheila Ó: "],
    ["VTT", "vtt", "transcript?format=vtt", "<v Sheila Ó>"],
    ["SRT", "srt", "transcript?format=srt", "Sheila Ó: "],
    ["RTTM", "rttm", "turns?format=rttm&names=true", " Sheila_Ó "],
    ["JSON", "json", "turns", '"Sheila Ó"'],
  ]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      button(page, `Download ${format}`).click(),
    ]);
    const text = readFileSync(await download.path(), "utf8");
    assert.equal(download.suggestedFilename(), `call.${suffix}`);
    assert.equal(text, await (await daemon.request(`${STREAM}/${route}`)).text());
    assert(text.includes(holds), text);
  }

  // By keyboard alone, a line goes to someone new.
  await button(page, /Texas/).press("ArrowLeft");
  await page.keyboard.press("Enter");
  await focused(button(dialog, "Give to S1"));
  await assertAccessible(page);
  await button(dialog, "Someone new").press("Enter");
  const moved = await corrected(/Gave the speech at 0:0\d to .*Speaker 3/);
  assert.equal(moved.find(({ text }) => text.includes("Texas")).speaker, "S3");
  assert.equal(await page.locator(".line :focus").count(), 1);

  // Its last two words go to another, and then Sheila is merged away.
  await button(saying("Texas"), /^S3/).click();
  await dialog.getByText("Only a part of it").click();
  await dialog.locator('[aria-valuetext="And"], [aria-valuetext="I\'m"]').waitFor();
  await dialog.getByLabel("From").press("End");
  await dialog.getByLabel("From").press("ArrowLeft");
  const part = (await dialog.locator("mark").allTextContents()).join("").trim();
  await button(dialog, "Give to S1").click();
  const parted = await corrected(/Gave the speech at .*Speaker 1/);
  assert.equal(`${parted.find(({ speaker }) => speaker === "S3").text} ${part}`, texas.text);
  await button(lanes(page), "Sheila").click();
  await button(dialog, "Merge into S1").click();
  await corrected(/Merged .*Sheila Ó.* into .*Speaker 1/);
  assert.deepEqual((await state()).names, { S1: "Sheila Ó" });
  await focused(lanes(page).getByRole("button").last());

  // Undoing brings back every millisecond, overlap included. Only her id is new.
  await page.keyboard.press("Control+z");
  await corrected(/^Undone.*Before that: Gave.*Speaker 1/);
  await button(page, "Undo").click();
  await corrected(/^Undone.*Before that: Gave.*Speaker 3/);
  await button(page, "Undo").click();
  await corrected(/^Undone.*Before that: .*is now/);
  assert.deepEqual(await state(), JSON.parse(JSON.stringify(named).replaceAll('"S2"', '"S4"')));

  // A name is removed in the other tab, and that is undone there.
  await phone.emulateMedia({ colorScheme: "dark" });
  await button(lanes(phone), "Sheila").click();
  await assertAccessible(phone);
  await button(phone, "Remove the name").click();
  await lanes(page).getByText("Speaker 4").waitFor();
  await assertAccessible(phone);
  await button(phone, "Undo").click();
  await lanes(page).getByText("Sheila Ó").waitFor();
  await assertAccessible(page);
  assert.deepEqual(errors, []);
});
