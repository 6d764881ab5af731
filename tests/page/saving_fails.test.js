import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Daemon, assertAccessible, openTab } from "./harness/index.js";

test("the page says that streams are not being saved, for as long as that holds", async (t) => {
  const daemon = await Daemon.start(t);
  const limitFiles = (bytes) =>
    execFileSync("prlimit", [`--pid=${daemon.child.pid}`, `--fsize=${bytes}:`]);
  const { page } = await openTab(t);
  await page.goto(daemon.url);

  limitFiles(0);
  await daemon.label("m", Buffer.alloc(0));
  const banner = page.getByText("Streams are not being saved");
  await banner.waitFor();
  await page.getByText("streams.db").waitFor();
  await assertAccessible(page);

  limitFiles("unlimited");
  await banner.waitFor({ state: "detached" });
});
