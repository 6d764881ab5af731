// Runs all tests of this folder in turn, in one process and mostly one browser. Starting those
// for each would be much of their cost.

import { readdirSync } from "node:fs";
import { after } from "node:test";
import { shareChromium } from "./harness/browser.js";

const browser = await shareChromium();
for (const name of readdirSync(new URL(".", import.meta.url))) {
  if (name.endsWith(".test.js")) await import(`./${name}`);
}
// Not before: it runs as soon as no test is waiting.
after(() => browser.close());
