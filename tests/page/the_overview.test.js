import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  PHONE,
  assertAccessible,
  button,
  call,
  focused,
  openTab,
} from "./harness/index.js";

test("the overview welcomes, lists, finds and warns, with nothing from elsewhere", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  const origins = new Set();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  const lists = [];
  page.on(
    "request",
    (request) => /v1\/streams(\?|$)/.test(request.url()) && lists.push(request.url()),
  );
  const rows = page.locator("tbody tr");

  const response = await page.goto(daemon.url);
  assert.match(
    response.headers()["content-security-policy"],
    /^default-src 'none'; script-src 'self';/,
  );
  await page.getByText("Running on the CPU").waitFor();
  await page.getByText("segmentation-3.0 and CAM++").waitFor();
  await assertAccessible(page);

  // The code that it offers runs.
  await page.getByRole("button", { name: "JavaScript" }).click();
  await page.evaluate(`{ ${await page.locator("pre").textContent()}; window.following = socket }`);
  await page.evaluate(
    () =>
      new Promise((opened) =>
        window.following.readyState ? opened() : (window.following.onopen = opened),
      ),
  );
  const logged = page.waitForEvent("console", (message) => /^S1 begins at/.test(message.text()));
  const meeting = await daemon.sender("meeting");
  meeting.send(call(11, 14));
  await logged;
  await rows.getByText("No audio is coming").waitFor();
  assert.equal(await rows.getByRole("meter").count(), 0);
  const trickle = setInterval(() => meeting.send(Buffer.alloc(2)), 200);
  t.after(() => clearInterval(trickle));
  await rows.getByText("Speaker 1").waitFor();
  assert(await page.getByText("From your own code").isVisible());

  (await daemon.sender("muted", "sample_rate=8000")).send(Buffer.alloc(2 * 8000 * 12));
  for (let i = 10; i < 40; i++) await daemon.label(`ended-${i}`, Buffer.alloc(0));
  await page.getByText("1 to 25 of 32").waitFor();
  assert.deepEqual((await rows.getByRole("link").allTextContents()).slice(0, 3), [
    "meeting",
    "muted",
    "ended-10",
  ]);

  // The focus stays with a row that others pass.
  await page.getByRole("link", { name: "muted" }).focus();
  meeting.drop();
  await rows.nth(1).getByText("Waiting").waitFor();
  await focused(rows.first().getByRole("link"));

  await page.setViewportSize(PHONE);
  await rows.last().scrollIntoViewIfNeeded();
  await button(page, "Next").press("Enter");
  await page.getByText("26 to 32 of 32").waitFor();
  assert.equal(await rows.count(), 7);
  assert((await rows.first().boundingBox()).y > 0);
  await focused(button(page, "Next"));

  await page.getByRole("searchbox").fill("ED-2");
  await rows.getByText("ended-20").waitFor();
  await rows.getByText("meeting").waitFor({ state: "detached" });
  assert.equal(await rows.count(), 10);
  await rows.getByRole("link").first().click();
  await page.getByText("Nobody spoke.").waitFor();
  await page.goBack();
  await rows.getByText("ended-29").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "ED-2");
  await page.getByRole("searchbox").fill("");

  // A long id shows its end.
  const long = "weekly-planning-meeting-of-the-platform-team-2026-03-0";
  (await daemon.sender(`${long}9`)).drop();
  await button(page, "Waiting").click();
  await rows.getByText(long).waitFor();
  assert.deepEqual(await rows.getByRole("link").allTextContents(), ["meeting", `${long}9`]);
  const cut = (link) =>
    link.getBoundingClientRect().right > link.closest("th").getBoundingClientRect().right + 1 ||
    link.scrollWidth > link.clientWidth;
  assert.equal(await rows.getByText(long).evaluate(cut), false);

  await page.getByRole("button", { name: "Warnings" }).click();
  await rows.getByText("No signal").waitFor();
  await rows.getByText("meeting").waitFor({ state: "detached" });
  assert.deepEqual(await rows.getByRole("link").allTextContents(), ["muted"]);
  await page.emulateMedia({ colorScheme: "dark" });
  await assertAccessible(page);

  await rows.getByRole("link").click();
  await page.getByText("Is it muted, or the wrong device?").waitFor();
  await assertAccessible(page);
  assert.deepEqual([...origins], [new URL(daemon.url).origin]);
  assert.ok(lists.length > 0 && lists.every((url) => /limit=(0|25)\b/.test(url)));
  assert.deepEqual(errors, []);
});
