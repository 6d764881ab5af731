// Real browsers, and what the tests read off the page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";
import { PATIENCE_MS, eventually } from "./common.js";

export const PHONE = { width: 360, height: 740 };

/** The program that the variable names, or else the first of these on the PATH. */
function findBrowser(variable, names) {
  const folders = process.env.PATH.split(delimiter);
  const candidates = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env[variable] ?? candidates.find(existsSync);
  assert(found, `there is no ${names[0]} on PATH: install it, or set ${variable} to its path`);
  return found;
}

const launchChromium = (args = [], sound = undefined) =>
  chromium.launch({
    executablePath: findBrowser("CHROMIUM", ["chromium", "google-chrome", "chromium-browser"]),
    args: ["--disable-gpu", "--disable-quic", ...args],
    // It is muted, unless it has a sound server of the test's own.
    ...(sound && { env: { ...process.env, ...sound.env }, ignoreDefaultArgs: ["--mute-audio"] }),
    timeout: PATIENCE_MS,
  });

let shared;

/** From now on, tabs that need no flags of their own open in one Chromium. Returns that. */
export const shareChromium = async () => (shared = await launchChromium());

/** A tab in Chromium with nothing stored, which is closed when the test `t` ends. */
export async function openTab(t, { args, sound, ...options } = {}) {
  const browser = args || sound || !shared ? await launchChromium(args, sound) : shared;
  // Without a GPU, gliding labels would be most of what the tests cost.
  const context = await browser.newContext({ reducedMotion: "reduce", ...options });
  t.after(() => (browser === shared ? context : browser).close());
  return newTab(context);
}

/** The same in a Firefox as it is installed, driven by WebDriver BiDi. */
export async function openFirefoxTab(t, { sound, prefs }) {
  const browser = await firefox.launch({
    channel: "moz-firefox",
    executablePath: findBrowser("FIREFOX", ["firefox-esr", "firefox"]),
    env: { ...process.env, ...sound.env },
    firefoxUserPrefs: { "ui.prefersReducedMotion": 1, ...prefs },
    timeout: 2 * PATIENCE_MS,
  });
  t.after(() => browser.close());
  return newTab(await browser.newContext());
}

/**
 * `errors` collects what the page logs as an error, which includes whatever its content security
 * policy blocks. If it throws, the tab is closed, so that nothing waits for it in vain.
 */
export async function newTab(context) {
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  page.on("pageerror", (error) => {
    errors.push(error.stack);
    void page.close({ reason: `the page threw ${error.stack}` });
  });
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  return { page, errors };
}

/** In the page: the controls that are too low for a finger. A link in a sentence may be. */
function smallTargets() {
  const controls = document.querySelectorAll("a[href], button, input, select, summary, .scrubber");
  const targets = [...controls].map((control) => control.closest("label, .streams tr") ?? control);
  return targets
    .filter((target) => !target.closest("p") && target.offsetHeight > 0 && target.offsetHeight < 44)
    .map((target) => target.outerHTML);
}

/** Checks that axe-core finds nothing at all, that nothing sticks out sideways, and a phone's targets. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({ preload: false, resultTypes: ["violations"] }),
  );
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`);
  assert.deepEqual(found, []);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  if (page.viewportSize().width === PHONE.width) {
    assert.deepEqual(await page.evaluate(smallTargets), []);
  }
}

/** Waits until the keyboard's focus is on this control. */
export const focused = (control) => control.and(control.page().locator(":focus")).waitFor();

export const button = (where, name) => where.getByRole("button", { name });

/** The rows of the list beside the timeline, which is the `Transcript` or the `Turns`. */
export const rows = (page, kind) => page.getByRole("group", { name: kind }).getByRole("listitem");

/** Has the page note in `window.heard` from where to where each of its players plays. */
export const overhear = (page) =>
  page.addInitScript(() => {
    const play = HTMLMediaElement.prototype.play;
    window.heard = [];
    HTMLMediaElement.prototype.play = function () {
      const heard = { from: this.currentTime, audio: this };
      this.addEventListener("pause", () => (heard.to = this.currentTime), { once: true });
      window.heard.push(heard);
      return play.call(this);
    };
  });

/** Does something that plays a stretch, and gives the seconds at which that began and stopped. */
export async function played(page, action) {
  await page.evaluate(() => (window.heard = []));
  await action();
  const read = () => window.heard.map(({ from, to }) => ({ from, to }))[0];
  return eventually("the sound to stop", async () => {
    const heard = await page.evaluate(read);
    return heard?.to !== undefined && heard;
  });
}

/** Presses a button that asks for a file. */
export async function chooseFile(page, name, path) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    button(page, name).click(),
  ]);
  await chooser.setFiles(path);
}

export const lanes = (page) => page.getByRole("list", { name: "Speakers" }).getByRole("listitem");

/** The stream in the tab's address. */
export async function shownStream(page) {
  await page.waitForURL(/#\/streams\//);
  return page.url().split("/").at(-1);
}

/** The list of turns, in the shape and order of `/turns`. */
export async function listedTurns(page) {
  return rows(page, "Turns").evaluateAll((items) =>
    items.map((item) => {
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
