import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** How long anything may take before a test gives up. No test depends on being quick. */
export const PATIENCE_MS = 45_000;

/** A path in the checkout. */
export const checkout = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

/** Polls until `check` gives something true. A failed assertion in it counts as "not yet". */
export async function eventually(what, check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    let cause;
    try {
      const found = await check();
      if (found) return found;
    } catch (error) {
      if (error.code !== "ERR_ASSERTION") throw error;
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`, { cause });
    await sleep(200);
  }
}

/**
 * Those seconds of the real two-person call, as ffmpeg writes them with these output options.
 * One speaks alone from 11 to 14.5 s, the other from 14.7 to 18 s and from 21.8 to 27.8 s.
 */
export function call(from, to, options = "-f s16le", output = "-") {
  const input = ["-ss", from, "-to", to, "-i", checkout(".cache/sample/sample.wav")];
  const args = ["-v", "error", ...input, ...options.split(" "), output];
  return execFileSync("ffmpeg", args, { maxBuffer: 2 ** 26 });
}

/** The call's own transcript of those seconds, with each utterance's words spread evenly over it. */
export function wordsOfCall(from, to) {
  const utterances = readFileSync(checkout(".cache/sample/sample.stm"), "utf8").trim().split("\n");
  return utterances.flatMap((utterance) => {
    const [start, end, ...words] = utterance.split(" ").slice(3);
    const at = (i) => Math.round(1000 * (start - from + ((end - start) * i) / words.length)) / 1000;
    const timed = words.map((word, i) => ({ word, start: at(i), end: at(i + 1) }));
    return timed.filter((word) => word.start >= 0 && word.end <= to - from);
  });
}
