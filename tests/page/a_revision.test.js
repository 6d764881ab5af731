import assert from "node:assert/strict";
import { test } from "node:test";
import { Conversation, millis } from "../../web/model/conversation.js";
import {
  Daemon,
  agreedTurns,
  assertAccessible,
  call,
  eventually,
  lanes,
  openTab,
} from "./harness/index.js";

/** Whether a lane's canvas has a bar at each of these places, which run from 0 to 1. */
function barsAt(canvas, places) {
  const pen = new OffscreenCanvas(canvas.width, 1).getContext("2d", { willReadFrequently: true });
  // The middle row. Grid lines and bands are grey, so whatever has colour is a bar.
  pen.drawImage(canvas, 0, -canvas.height / 2);
  return places.map((place) => {
    const [red, green, blue] = pen.getImageData(place * canvas.width, 0, 1, 1).data;
    return Math.max(red, green, blue) - Math.min(red, green, blue) > 40;
  });
}

test("after revisions, the timeline equals /turns", async (t) => {
  const daemon = await Daemon.start(t);
  const { page, errors } = await openTab(t);

  // The page is there before the stream, so all that it knows comes from events.
  const heard = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => heard.push(JSON.parse(payload))),
  );
  const subscribed = page.waitForEvent("websocket");
  await page.goto(`${daemon.url}#/streams/call`);
  await page.getByText("Waiting for this stream").waitFor();
  await subscribed;
  const sender = await daemon.sender("call");
  await page.getByText("Listening.").waitFor();

  sender.send(call(6, 24));
  await eventually(
    "the labels",
    async () => (await daemon.get("v1/streams/call/turns")).labelled >= 17,
  );
  await agreedTurns(page, daemon, "call");
  await eventually("the page to say who speaks", async () => {
    const { speakers } = await daemon.get("v1/streams/call");
    const speaking = speakers.filter((each) => each.speaking).map(({ speaker }) => speaker);
    // The least audio keeps the stream from counting as paused.
    sender.send(Buffer.alloc(2));
    assert.deepEqual((await page.locator(".now .avatar").allTextContents()).sort(), speaking);
    return speaking.length > 0;
  });
  await assertAccessible(page);

  await sender.end();
  await page.getByText("Final labels").waitFor();
  const turns = await agreedTurns(page, daemon, "call");
  // The page fetches an ended stream afresh, so its model is also tried on the events alone.
  const events = heard.slice(0, heard.findIndex(({ type }) => type === "ended") + 1);
  const model = new Conversation();
  events.forEach((event) => model.apply(event));
  assert.deepEqual(
    events.filter(({ type }) => type === "snapshot").map((snapshot) => snapshot.turns),
    [[]],
  );
  assert.deepEqual(
    model.turns(0, Infinity, Infinity),
    turns.map((turn) => ({ ...turn, start: millis(turn.start), end: millis(turn.end) })),
  );
  assert(
    heard.some(({ type }) => type === "revision"),
    "the tracker revised nothing",
  );

  // What is drawn, every 50 ms but for the very ends of turns.
  const nearEnd = (time) =>
    turns.some(({ start, end }) => Math.min(Math.abs(time - start), Math.abs(time - end)) < 0.05);
  const times = Array.from({ length: 360 }, (_, i) => i / 20).filter((time) => !nearEnd(time));
  assert.equal(await lanes(page).count(), new Set(turns.map(({ speaker }) => speaker)).size);
  for (const lane of await lanes(page).all()) {
    const speaker = await lane.locator(".avatar").textContent();
    const speaks = (time) =>
      turns.some((turn) => turn.speaker === speaker && turn.start < time && time < turn.end);
    await eventually("the lane to be drawn", async () => {
      const drawn = await lane.locator("canvas").evaluate(
        barsAt,
        times.map((time) => time / 18),
      );
      assert.deepEqual(drawn, times.map(speaks));
      return true;
    });
  }
  assert.deepEqual(errors, []);
});
