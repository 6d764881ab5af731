import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  button,
  eventually,
  focused,
  lanes,
  meeting,
  openTab,
  rows,
  showScripted,
  spoken,
} from "./harness/index.js";

/** Waits until the first of these rows is within the list's frame, and gives how far down. */
const inSight = (row) =>
  eventually("the row to be in sight", () =>
    row.first().evaluate((element) => {
      const frame = element.closest(".scroll").getBoundingClientRect();
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > frame.top && bottom <= frame.bottom && { top: top - frame.top };
    }),
  );

test("a four-hour meeting can be moved through, read and searched while it goes on", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  const snapshot = meeting(4 * 3600, 10);
  const send = await showScripted(page, daemon, snapshot);
  const slider = page.getByRole("slider");
  const shows = (text) => page.locator(`[aria-valuetext="${text}"]`).waitFor();
  const advance = (labelled) => send({ type: "progress", labelled });

  await shows("3:59:02 to 4:00:00");
  advance(14_410);
  await shows("3:59:12 to 4:00:10");

  await slider.press("Home");
  await slider.press("PageDown");
  await slider.press("ArrowRight");
  advance(14_420);
  await page.getByText("4:00:20").waitFor();
  await shows("1:06 to 2:06");
  // The list has all turns, and goes along.
  await inSight(rows(page, "Turns").filter({ hasText: /1:0[78]/ }));
  await slider.press("-");
  await shows("0:36 to 2:36");

  const canvas = lanes(page).last().locator("canvas");
  await canvas.hover();
  const { x, y, width } = await canvas.boundingBox();
  await page.mouse.move(x + width * 0.8, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width * (0.3 - 1 / 240), y + 10);
  await page.mouse.up();
  await shows("1:36 to 3:36");

  await page.getByRole("button", { name: "Latest" }).click();
  await shows("3:58:24 to 4:00:20");
  await page.getByRole("button", { name: "Whole" }).click();
  await shows("0:00 to 4:00:20");

  // A transcript stays at its foot as it grows.
  const words = spoken(snapshot.turns);
  const line = (start, text, more) => ({ speaker: "S1", start, end: start + 1, text, ...more });
  const say = (start, end, ...lines) => send({ type: "transcript", start, end, lines });
  const saying = (hasText) => rows(page, "Transcript").filter({ hasText });
  const doubt = { unsure: [[2, 7]] };
  send(words);
  say(7200, 7210, line(7201, "🙂 Zoë’s <b>café</b> opens", doubt), line(7205, "A landmark."));
  say(14_400, 14_420, line(14_410, "The newest line."));
  await inSight(saying("The newest line."));
  assert((await rows(page, "Transcript").count()) < 150);

  // The search knows no case or accents, and clearing it shows the chosen line among the others.
  await page.getByRole("searchbox").fill("zoe's <B>cafe");
  await page.getByText(/^1 line of 7,\d{3}$/).waitFor();
  assert.equal((await page.locator("mark").allTextContents()).join(""), "Zoë’s <b>café");
  assert.equal(await saying("opens").locator(".unsure").textContent(), "Zoë’s");
  await saying("opens").locator("p").click();
  await page.getByRole("searchbox").fill("");
  const before = await inSight(saying("A landmark."));

  // What is being read stays put through changes far above it, just above it, and at the end.
  say(0, 3600);
  say(7150, 7190, line(7160, "A far longer line. ".repeat(20)));
  say(14_411, 14_420, line(14_415, "The very newest."));
  say(7205, 7206, line(7205, "A landmark.", { speaker: "S2" }));
  await saying("A landmark.").getByText("Speaker 2").waitFor();
  assert(Math.abs((await inSight(saying("A landmark."))).top - before.top) <= 1);

  // The keyboard reaches any line, and leaves the list with one Tab.
  await page.getByRole("group", { name: "Transcript" }).press("End");
  await focused(button(page, /The very newest/));
  await page.keyboard.press("ArrowUp");
  await focused(button(page, /The newest line/));
  await page.keyboard.press("Home");
  await focused(button(page, /^Go to 1:00:0/).first());
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await inSight(saying("The very newest."));

  // Every speaker's colour has the contrast for the id written on it.
  await assertAccessible(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await assertAccessible(page);

  send({ type: "name", speaker: "S7", name: "Chair" }, { type: "merge", from: "S7", into: "S2" });
  await lanes(page).nth(1).getByText("Chair").waitFor();
  await lanes(page).nth(9).waitFor({ state: "detached" });
  assert.equal(
    (await lanes(page).locator(".avatar").allTextContents()).join(),
    "S1,S2,S3,S4,S5,S6,S8,S9,S10",
  );
  assert.deepEqual(errors, []);
});
