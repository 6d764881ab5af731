// Made-up labels, for what would take the networks hours to produce, or that they produce only by
// chance. They reach the page through a stand-in for its events socket.

/** A seeded source of whole numbers below `bound`. */
export function dice(seed) {
  return (bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * bound);
  };
}

/** A snapshot of a lively meeting: a turn every 2 s on average, and one in four overlaps the last. */
export function meeting(seconds, speakers) {
  const roll = dice(1);
  const turns = [];
  for (let start = 0, speaker = 0; start < seconds * 1000 - 4000;) {
    const end = start + 600 + roll(2600);
    turns.push({ speaker: `S${speaker + 1}`, start: start / 1000, end: end / 1000 });
    start = end + (roll(4) === 0 ? -250 : 220);
    speaker = (speaker + 1 + roll(speakers - 1)) % speakers;
  }
  return { type: "snapshot", labelled: seconds, kept_from: 0, turns, speaking: [], names: {} };
}

const WORDS = "so the plan for next quarter is that we move it over and then see what breaks".split(
  " ",
);

/** A `transcript` event with a line for each of these turns, at 2.7 words a second. */
export function spoken(turns) {
  const roll = dice(2);
  const lines = turns.map((turn) => {
    const length = Math.ceil(2.7 * (turn.end - turn.start));
    const words = Array.from({ length }, () => WORDS[roll(WORDS.length)]);
    const unsure = roll(5) === 0 ? { unsure: [[0, words[0].length]] } : {};
    return { ...turn, name: null, text: `${words.join(" ")}.`, ...unsure };
  });
  return { type: "transcript", start: lines[0].start, end: lines.at(-1).start + 0.001, lines };
}

/** Opens a live stream whose events are scripted. Returns a function that sends more. */
export async function showScripted(page, daemon, snapshot) {
  await daemon.sender("scripted");
  let send;
  await page.routeWebSocket(/\/scripted\/events/, (socket) => {
    send = (...events) => events.forEach((event) => socket.send(JSON.stringify(event)));
    send(snapshot);
  });
  await page.goto(`${daemon.url}#/streams/scripted`);
  await page.getByText("Live", { exact: true }).waitFor();
  return (...events) => send(...events);
}
