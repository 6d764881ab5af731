// What the status page costs in Chromium: scrolling a four-hour meeting beside a ten-minute one,
// reading three hours of transcript beside ten minutes, memory over hours of events and many visits, and a list of 5,000 streams beside one of 25.
// Times are the CPU time of the page's main thread. Run: node benches/page.js [scroll|transcript|memory|list]

import { setTimeout as sleep } from "node:timers/promises";
import { Daemon, meeting, openTab, showScripted, spoken } from "../tests/page/harness/index.js";

const SPEAKERS = 6;
const FRAMES = 240;

async function open(scope, limits) {
  const daemon = await Daemon.start(scope, { limits });
  const { page } = await openTab(scope, { reducedMotion: "no-preference" });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  async function metrics() {
    const answer = await devtools.send("Performance.getMetrics");
    return Object.fromEntries(answer.metrics.map(({ name, value }) => [name, value]));
  }
  return {
    daemon,
    page,
    /** Milliseconds of the main thread that `work` takes. */
    async cost(work) {
      const before = await metrics();
      await work();
      return 1000 * ((await metrics()).TaskDuration - before.TaskDuration);
    },
    async held() {
      await sleep(1000);
      for (let pass = 0; pass < 2; pass++) await devtools.send("HeapProfiler.collectGarbage");
      const { JSHeapUsedSize, Nodes, JSEventListeners } = await metrics();
      return { "heap, MB": round(JSHeapUsedSize / 1e6), nodes: Nodes, listeners: JSEventListeners };
    },
  };
}

const round = (value) => Number(value.toFixed(2));

/** In the page: turns the wheel once a frame, one way and then back. */
async function spin(plot, { frames, zoom }) {
  for (let frame = 0; frame < frames; frame++) {
    const way = frame < frames / 2 ? -1 : 1;
    const turn = zoom ? { deltaY: way, ctrlKey: true } : { deltaX: 12 * way };
    plot.dispatchEvent(new WheelEvent("wheel", turn));
    await new Promise(requestAnimationFrame);
  }
}

async function scroll(scope) {
  const rows = {};
  for (const [title, seconds, spans] of [
    ["10 min", 600, ["1 min", "Whole"]],
    ["4 h", 14_400, ["1 min", "5 min", "30 min", "Whole"]],
  ]) {
    const { daemon, page, cost } = await open(scope);
    await showScripted(page, daemon, meeting(seconds, SPEAKERS));
    for (const span of spans) {
      await page.getByRole("button", { name: span, exact: true }).click();
      // The whole meeting cannot be scrolled, so it is zoomed.
      const how = { frames: FRAMES, zoom: span === "Whole" };
      const millis = await cost(() => page.locator(".plot").evaluate(spin, how));
      rows[`${title} meeting, ${span} shown`] = { "ms a frame": round(millis / FRAMES) };
    }
    await page.close();
  }
  return rows;
}

/** In the page: scrolls a list up by so many pixels a frame. */
async function leaf(element, { frames, pixels }) {
  for (let frame = 0; frame < frames; frame++) {
    element.scrollTop -= pixels;
    await new Promise(requestAnimationFrame);
  }
}

async function transcript(scope) {
  const rows = {};
  for (const [title, seconds] of [
    ["10 min", 600],
    ["3 h", 10_800],
  ]) {
    const { daemon, page, cost, held } = await open(scope);
    const snapshot = meeting(seconds, SPEAKERS);
    const words = spoken(snapshot.turns);
    const send = await showScripted(page, daemon, snapshot);
    const shown = (text) =>
      page.waitForFunction(
        (it) => document.querySelector(".scroll").textContent.includes(it),
        text,
      );
    const say = (text, start) => {
      const lines = [{ speaker: "S1", name: null, start, end: start + 0.5, text }];
      send({ type: "transcript", start, end: start + 1, lines });
      return shown(text);
    };
    await sleep(1000);

    const opening = await cost(() => (send(words), say("The last line.", seconds - 2)));
    const coming = await cost(async () => {
      for (let i = 0; i < 20; i++) await say(`Line ${i}.`, seconds + i);
    });
    const how = { frames: FRAMES, pixels: 40 };
    const scrolling = await cost(() => page.locator(".scroll").evaluate(leaf, how));
    const kept = await held();
    const typing = await cost(() => page.getByRole("searchbox").pressSequentially("the plan"));
    rows[`${title}, ${words.lines.length} lines`] = {
      "opening, ms": round(opening),
      "ms a new line": round(coming / 20),
      "ms a frame": round(scrolling / FRAMES),
      "ms a keystroke": round(typing / "the plan".length),
      ...kept,
    };
    await page.close();
  }
  return rows;
}

async function memory(scope) {
  const { daemon, page, held } = await open(scope);
  const send = await showScripted(page, daemon, meeting(0, SPEAKERS));
  const { turns } = meeting(4 * 3600 + 60, SPEAKERS);
  const rows = {};
  // Every 10 s of the meeting: a revision that brings its turns, and progress.
  for (let end = 10; end <= 4 * 3600; end += 10) {
    const start = end - 10;
    const inside = turns
      .filter((turn) => turn.end > start && turn.start < end)
      .map((turn) => ({
        ...turn,
        start: Math.max(turn.start, start),
        end: Math.min(turn.end, end),
      }));
    send({ type: "progress", labelled: end }, { type: "revision", start, end, turns: inside });
    if (end % 120 === 0) await page.evaluate(() => new Promise(requestAnimationFrame));
    if (end % 3600 === 0) rows[`after ${end / 3600} h of labels`] = await held();
  }
  for (let visit = 1; visit <= 60; visit++) {
    await page.evaluate(() => (location.hash = "#/"));
    await page.waitForFunction(() => document.querySelector(".streams a") !== null);
    await page.evaluate(() => (location.hash = "#/streams/scripted"));
    await page.waitForFunction(() => document.querySelector(".clock:not([hidden] *)") !== null);
    if (visit % 20 === 0) rows[`after ${visit} changes of view and back`] = await held();
  }
  await page.evaluate(() => (location.hash = "#/"));
  for (const minutes of [2, 3]) {
    await sleep(minutes === 2 ? 120_000 : 60_000);
    rows[`after ${minutes} min on the overview`] = await held();
  }
  return rows;
}

async function list(scope) {
  const { daemon, page, cost, held } = await open(scope, "ended_streams = 5000");
  const rows = {};
  let begun = 0;
  for (const streams of [25, 5000]) {
    await page.goto("about:blank");
    while (begun < streams) {
      const ids = Array.from({ length: 25 }, () => `call-${(begun += 1)}`);
      await Promise.all(ids.map((id) => daemon.label(id, Buffer.alloc(0))));
    }
    await page.goto(daemon.url);
    await page.locator("tbody tr").nth(24).waitFor();
    const idle = await cost(() => sleep(20_000));
    const typing = await cost(() => page.getByRole("searchbox").pressSequentially("call-24"));
    rows[`${streams} streams`] = {
      "ms a second": round(idle / 20),
      "ms a keystroke": round(typing / "call-24".length),
      ...(await held()),
    };
  }
  return rows;
}

const parts = { scroll, transcript, memory, list };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) {
  const cleanups = [];
  try {
    console.table(await parts[name]({ after: (cleanup) => cleanups.unshift(cleanup) }));
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
