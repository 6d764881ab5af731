import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  assertAccessible,
  button,
  call,
  focused,
  lanes,
  openTab,
} from "./harness/index.js";

const MARKUP = `<img src=x onerror="alert(1)"> & 'a/b?c#d%'`;

test("a name with markup stays text, and its voice is remembered and deleted", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.label("call", call(21.8, 27.8));
  await daemon.send("PATCH", "v1/streams/call/speakers/S1", { name: "Zed", remember: true });
  await daemon.send("PATCH", "v1/streams/call/speakers/S1", { name: null });
  const { page, errors } = await openTab(t, { colorScheme: "dark" });
  const assertText = async (where) => {
    await where.getByText(MARKUP).waitFor();
    assert.equal(await page.locator("main img, dialog img").count(), 0);
    await assertAccessible(page);
  };

  // By keyboard alone.
  await page.goto(`${daemon.url}#/streams/call`);
  await lanes(page).getByRole("button").press("Enter");
  await page.keyboard.type("  ");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText("cannot be empty").waitFor();
  assert.match(errors.pop(), /status of 400/);
  await assertAccessible(page);
  await page.keyboard.insertText(MARKUP);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  await page.keyboard.press("Enter");
  await assertText(lanes(page));
  assert.equal(await lanes(page).locator("button:focus").count(), 1);
  assert.equal((await daemon.get("v1/streams/call/turns")).names.S1, MARKUP);

  await page.getByRole("link", { name: "Voices" }).click();
  await assertText(page.locator(".voices"));
  await button(page, "Delete <img").press("Enter");
  await assertText(page.getByRole("dialog"));
  assert.equal((await daemon.get("v1/voices")).voices.length, 2);
  await button(page.getByRole("dialog"), "Delete").press("Enter");
  await focused(button(page, "Delete Zed"));
  await page.keyboard.press("Enter");
  await button(page.getByRole("dialog"), "Delete").press("Enter");
  await page.getByText("No voice is remembered yet").waitFor();
  assert.deepEqual((await daemon.get("v1/voices")).voices, []);
  assert.deepEqual(errors, []);
});
