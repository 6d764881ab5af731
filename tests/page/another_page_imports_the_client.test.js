import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { Daemon, call, eventually, openTab } from "./harness/index.js";

test("a page of another origin sends and follows a stream with the served module", async (t) => {
  const site = createServer((_, response) => response.end("<!doctype html>"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close());
  const origin = `http://127.0.0.1:${site.address().port}`;
  const token = "0123456789abcdef+";
  const daemon = await Daemon.start(t, { token, config: `server.allowed_origins = ["${origin}"]` });
  // The stream has had a sender, as when a page is reloaded.
  const earlier = await daemon.sender("call", "rewind=true&latency=2");
  earlier.send(Buffer.alloc(10 * 32_000));
  await eventually("its audio", async () => (await daemon.get("v1/streams/call")).received === 10);
  earlier.drop();
  await eventually("it to go", async () => (await daemon.get("v1/streams/call")).state !== "live");

  const { page } = await openTab(t);
  await page.goto(origin);
  const refusals = await page.evaluate(
    async ([module, secret]) => {
      const { Sender, Stream } = await import(module);
      const settings = { token: secret, transcript: true, sampleRate: 16_000 };
      window.sender = new Sender("call", { ...settings, options: { latency: 2 } });
      window.follower = new Stream("call", settings);
      window.types = new Set();
      window.follower.addEventListener("change", ({ detail }) => window.types.add(detail.type));
      const refused = [
        new Stream("call", { token: "wrong" }),
        new Sender("other", { ...settings, options: { latncy: 2 } }),
      ];
      return Promise.all(refused.map(({ done }) => done.catch(({ message }) => message)));
    },
    [`${daemon.url}page/diarized.js`, token],
  );
  assert.match(refusals.join("\n"), /token is missing or wrong\n.*latncy/);

  const push = (from, to) =>
    page.evaluate(
      (bytes) => window.sender.push(new Float32Array(Uint8Array.from(bytes).buffer)),
      [...call(from, to, "-f f32le")],
    );
  await push(11, 14.25);
  await page.evaluate(() => window.sender.flush());
  await page.waitForFunction(() => window.sender.who(13.1) === "S1");
  await daemon.request("v1/streams/call/speakers/S1", { method: "PATCH", body: '{"name":"Host"}' });
  await daemon.send("POST", "v1/streams/call/words?keep=true", [
    { word: "Hi.", start: 12, end: 13 },
  ]);
  await daemon.stop("SIGKILL");
  await push(21.8, 25.8);
  await daemon.run();

  const ends = await page.evaluate(() => Promise.all([window.sender.end(), window.follower.done]));
  assert.deepEqual(ends, ["end", "end"]);
  const { turns } = await daemon.get("v1/streams/call/turns");
  const held = await page.evaluate(() =>
    [window.sender, window.follower].map((stream) => ({
      turns: stream.turns(),
      cut: stream.turns(11.5, 12),
      who: [stream.who(0, 9), stream.who(10, 14), stream.who(12, 17)],
      lines: [stream.lines(), stream.lines(14)].map((lines) =>
        lines.map(({ name, text }) => `${name}: ${text}`),
      ),
      state: [stream.labelled, stream.speaking, stream.names],
    })),
  );
  // Ids are skipped after a crash.
  const second = turns.at(-1).speaker;
  assert.notEqual(second, "S1");
  const expected = {
    turns,
    cut: [{ speaker: "S1", start: 11.5, end: 12 }],
    who: [null, "S1", second],
    lines: [["Host: Hi."], []],
    state: [17.25, [], { S1: "Host" }],
  };
  assert.deepEqual(held, [expected, expected]);
  assert(await page.evaluate(() => window.sender.time === 17.25 && window.types.has("ended")));
});
