import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { Daemon, openTab } from "./harness/index.js";

test("the page works under a proxy's path, and says so when WebSockets do not get through", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.sender("call");
  const asked = [];
  const proxy = createServer(({ url, headers }, response) => {
    asked.push(url);
    // As a proxy that knows nothing of WebSockets does, it leaves out the upgrade.
    const options = { headers: { host: headers.host }, agent: false };
    request(daemon.url + url.replace("/diarized/", ""), options)
      .on("response", (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      )
      .on("error", () => response.destroy())
      .end();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  const { page } = await openTab(t);

  await page.goto(`http://127.0.0.1:${proxy.address().port}/diarized/`);
  await page.getByRole("link", { name: "call" }).click();
  await page.getByText("WebSockets do not get through").waitFor();
  assert(asked.includes("/diarized/v1/streams/call/events?transcript=true"));
  assert.deepEqual(
    asked.filter((url) => !url.startsWith("/diarized/")),
    [],
  );
});
