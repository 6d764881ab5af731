import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Daemon,
  PHONE,
  agreedTurns,
  assertAccessible,
  button,
  call,
  drop,
  focused,
  lanes,
  openTab,
  shownStream,
} from "./harness/index.js";

test("the page and the recording that it sends survive a restart of the daemon", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  // A busy machine must not let the recording run out before the restart.
  await page.addInitScript(() => {
    const play = HTMLMediaElement.prototype.play;
    HTMLMediaElement.prototype.play = function () {
      this.addEventListener("timeupdate", () => this.currentTime > 4 && this.pause());
      return play.call(this);
    };
  });
  await page.goto(daemon.url);
  await page.getByRole("button", { name: "Play a recording" }).click({ trial: true });
  await drop(page, "call.wav", call(18, 30, "-f wav"));
  const id = await shownStream(page);
  await lanes(page).first().waitFor();
  await page.getByText("No audio is coming").waitFor();
  assert.equal(await page.locator(".now :is(.meter, .avatar)").count(), 0);
  // The player is the keyboard's first stop, after its link to the stream.
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await focused(button(page, "Play"));

  await daemon.stop("SIGTERM");
  await page.setViewportSize(PHONE);
  const notice = page.getByText("The daemon does not answer");
  await notice.waitFor();
  assert((await page.evaluate(() => (scrollTo(0, 500), scrollY))) > 300);
  assert((await notice.boundingBox()).y > 0);
  await assertAccessible(page);
  await page.getByText("Reconnecting").waitFor();
  assert(await lanes(page).first().isVisible());
  await button(page, "Label the rest").press("Enter");

  await daemon.run();
  await page.getByText("Final labels").waitFor();
  await focused(page.getByRole("link", { name: "All streams" }));
  await page.getByText("Ready", { exact: true }).waitFor();
  assert.equal(await page.getByText("The daemon does not answer").count(), 0);
  assert.equal((await daemon.get(`v1/streams/${id}`)).received, 12);
  const turns = await agreedTurns(page, daemon, id);
  assert(turns[0].start < 2 && turns.at(-1).end > 10, JSON.stringify(turns));

  // The browser itself logs each request that finds the daemon away.
  const away = /net::ERR_|status of 503|WebSocket connection to/;
  assert.deepEqual(
    errors.filter((error) => !away.test(error)),
    [],
  );
});
