// A real Chromium, and what the tests read off the page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { PATIENCE_MS, eventually } from "./common.js";

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const candidates = ["chromium", "google-chrome", "chromium-browser"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  assert(found, "there is no Chromium on PATH: install it, or set CHROMIUM to its path");
  return found;
}

/**
 * A new browser's tab, which is closed when the test `t` ends. `errors` collects what the page
 * throws or logs as an error, which includes whatever its content security policy blocks.
 */
export async function openTab(t, { args = [], ...options } = {}) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic", ...args],
    timeout: PATIENCE_MS,
  });
  t.after(() => browser.close());
  // Without a GPU, gliding labels would be most of what the tests cost.
  const page = await browser.newPage({ reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  return { page, errors };
}

/** Checks that axe-core finds nothing at all, and that nothing sticks out sideways. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`);
  assert.deepEqual(found, []);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

export const lanes = (page) => page.getByRole("list", { name: "Speakers" }).getByRole("listitem");

/** The stream in the tab's address. */
export async function shownStream(page) {
  await page.waitForURL(/#\/streams\//);
  return page.url().split("/").at(-1);
}

/** The list of turns in view, in the shape and order of `/turns`. */
export async function listedTurns(page) {
  const rows = page.getByRole("list", { name: "Turns in view" }).getByRole("listitem");
  return rows.evaluateAll((items) =>
    items.reverse().map((item) => {
      const [start, length] = [...item.querySelectorAll("time")].map((time) =>
        Math.round(1000 * time.dateTime.slice(2, -1)),
      );
      const speaker = item.querySelector(".avatar").textContent;
      return { speaker, start: start / 1000, end: (start + length) / 1000 };
    }),
  );
}

/** Drops a file on the page, as from a file manager. */
export async function drop(page, name, bytes) {
  const dataTransfer = await page.evaluateHandle(
    ([fileName, base64]) => {
      const transfer = new DataTransfer();
      const content = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
      transfer.items.add(new File([content], fileName));
      return transfer;
    },
    [name, bytes.toString("base64")],
  );
  await page.dispatchEvent("main", "dragover", { dataTransfer });
  await page.getByText("Drop to play").dispatchEvent("drop", { dataTransfer });
}

/** Waits until the page lists exactly the daemon's turns, and returns them. */
export function agreedTurns(page, daemon, id) {
  return eventually("the page to hold the daemon's turns", async () => {
    const { turns } = await daemon.get(`v1/streams/${id}/turns`);
    assert.deepEqual(await listedTurns(page), turns);
    return turns;
  });
}
