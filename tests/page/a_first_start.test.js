import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { Daemon, assertAccessible, call, checkout, openTab } from "./harness/index.js";

test("a first start shows the download, and without CAM++ a banner on every view", async (t) => {
  const file = readFileSync(checkout(".cache/onnx/segmentation-3.0.onnx"));
  let finish;
  const hub = createServer((request, response) => {
    if (!request.url.endsWith("/model.onnx")) return response.writeHead(403).end();
    response.writeHead(200, { "content-length": file.length }).write(file.subarray(0, 2_500_000));
    finish = () => response.end(file.subarray(2_500_000));
  });
  await once(hub.listen(0, "127.0.0.1"), "listening");
  t.after(() => hub.close());
  const { page, errors } = await openTab(t);
  const url = `http://127.0.0.1:${hub.address().port}`;
  const env = { DIARIZED_MODELS: undefined, HF_ENDPOINT: url, MODELSCOPE_ENDPOINT: url };
  const daemon = await Daemon.start(t, { env, probe: "healthz" });

  await page.goto(daemon.url);
  await page.getByText("segmentation-3.0.onnx: 2.5 of 6.0 MB").waitFor();
  assert.equal(
    await page.getByRole("progressbar").evaluate((bar) => bar.value),
    2.5e6 / file.length,
  );
  assert.deepEqual((await daemon.get("v1/status")).download, {
    file: "segmentation-3.0.onnx",
    received: 2_500_000,
    total: file.length,
  });
  await assertAccessible(page);

  finish();
  const banner = page.locator(".notice", { hasText: "Labels are rough" });
  await banner.getByText(/403 Forbidden.*saving this file in .*models-v1/).waitFor();
  assert.match(await banner.getByRole("link").getAttribute("href"), /csukuangfj.*\.onnx$/);
  assert.equal(await page.getByRole("progressbar").count(), 0);
  await assertAccessible(page);

  await daemon.label("meeting", call(11, 13));
  await page.locator("tbody tr").getByText("Rough labels").waitFor();
  await page.getByRole("link", { name: "meeting" }).click();
  await page.getByText("Speaker 1").first().waitFor();
  assert.equal(await page.locator(".notice", { hasText: /rough/i }).count(), 1);
  assert.deepEqual(errors, []);
});
