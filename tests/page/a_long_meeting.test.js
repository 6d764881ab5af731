import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  lanes,
  meeting,
  openTab,
  showScripted,
} from "./harness/index.js";

test("a four-hour meeting can be moved through, and a merge joins two lanes", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  const send = await showScripted(page, daemon, meeting(4 * 3600, 10));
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
