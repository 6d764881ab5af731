import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon, agreedTurns, call, drop, lanes, openTab, shownStream } from "./harness/index.js";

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

  await daemon.stop("SIGTERM");
  await page.getByText("The daemon does not answer").waitFor();
  await page.getByText("Reconnecting").waitFor();
  assert(await lanes(page).first().isVisible());
  await page.getByRole("button", { name: "Label the rest" }).click();

  await daemon.run();
  await page.getByText("Final labels").waitFor();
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
