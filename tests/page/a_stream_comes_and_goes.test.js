import assert from "node:assert/strict";
import { test } from "node:test";
import { Daemon, call, lanes, openTab } from "./harness/index.js";

test("a stream's link follows its id as senders drop, end, begin anew and delete it", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);
  await page.goto(`${daemon.url}#/streams/room-1`);

  const first = await daemon.sender("room-1");
  first.send(call(11, 14));
  await lanes(page).first().waitFor();
  first.drop();
  await page.getByText("The sender has dropped").waitFor();
  await (await daemon.sender("room-1")).end();
  await page.getByText("Final labels").waitFor();

  const second = await daemon.sender("room-1");
  await page.getByText("Listening.").waitFor();
  assert.equal(await page.locator(".lane").count(), 0);
  second.send(call(11, 14));
  await lanes(page).first().waitFor();

  await daemon.request("v1/streams/room-1", { method: "DELETE" });
  await page.getByText("no longer has this stream").waitFor();
  assert(await lanes(page).first().isVisible());
  await daemon.sender("room-1");
  await page.getByText("Listening.").waitFor();
  // A report may have been on its way when the stream was deleted.
  assert.deepEqual(
    errors.filter((error) => !/status of 404/.test(error)),
    [],
  );
});
