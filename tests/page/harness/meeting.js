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

/** Opens a live stream whose events are scripted. Returns a function that sends more. */
export async function showScripted(page, daemon, snapshot) {
  await daemon.sender("scripted");
  let send;
  await page.routeWebSocket(/\/scripted\/events/, (socket) => {
    send = (...events) => events.forEach((event) => socket.send(JSON.stringify(event)));
    send(snapshot);
  });
  await page.goto(`${daemon.url}#/streams/scripted`);
  await page.getByText("Speaking now").waitFor();
  return (...events) => send(...events);
}
