import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon, assertAccessible, call, lanes, openTab } from "./harness/index.js";

const TOKEN = "s3cret+/&=";

test("the page asks for the token, keeps it for the tab, and takes it from the address", async (t) => {
  const daemon = await Daemon.start(t, { token: TOKEN });
  await daemon.label("call", call(11, 14));
  const { page, errors } = await openTab(t);
  const offer = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };

  await page.goto(`${daemon.url}#/streams/call`);
  await offer("wrong");
  await page.getByText("did not accept that token").waitFor();
  await assertAccessible(page);
  // The browser itself logs each refusal.
  assert.deepEqual(
    errors.splice(0).map((error) => /status of 401/.test(error)),
    [true, true],
  );

  await offer(` ${TOKEN} `);
  await lanes(page).first().waitFor();
  await page.reload();
  await lanes(page).first().waitFor();
  await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download RTTM" }).click(),
  ]);

  await page.evaluate(() => sessionStorage.clear());
  await page.goto(`${daemon.url}?token=${encodeURIComponent(TOKEN)}#/streams/call`);
  await lanes(page).first().waitFor();
  assert.equal(page.url(), `${daemon.url}#/streams/call`);
  assert.deepEqual(errors, []);

  // The prompt keeps what was typed while the daemon is away, and goes if it comes back open.
  await page.evaluate(() => sessionStorage.clear());
  await page.getByLabel("Token").fill("half");
  await daemon.stop("SIGKILL");
  await page.getByText("The daemon does not answer").waitFor();
  assert.equal(await page.getByLabel("Token").inputValue(), "half");
  daemon.token = undefined;
  await daemon.run();
  await lanes(page).first().waitFor();
});
