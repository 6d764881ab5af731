// The page's model of a stream, without a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Conversation, MAX_TURNS } from "../../web/model/conversation.js";
import { Tape } from "../../web/listen/tape.js";
import { clearestSpeech } from "../../web/model/samples.js";
import { Spans } from "../../web/model/spans.js";
import { Transcript } from "../../web/model/transcript.js";
import { movesBack } from "../../web/model/undoing.js";
import { checkout } from "./harness/common.js";
import { dice, meeting } from "./harness/meeting.js";

/** The runs of milliseconds in which `holds` is true of who speaks. */
function runs(frames, holds) {
  const found = [];
  frames.forEach((speakers, time) => {
    if (!holds(speakers)) return;
    if (found.at(-1)?.[1] === time) found.at(-1)[1] += 1;
    else found.push([time, time + 1]);
  });
  return found;
}

test("the rules that all clients share hold", () => {
  const cases = JSON.parse(readFileSync(checkout("tests/cases/timeline.json")));
  for (const { rule, events, ...expected } of cases) {
    const conversation = new Conversation();
    events.forEach((event) => conversation.apply(event));
    const turns = conversation
      .turns(0, Infinity, Infinity)
      .map(({ speaker, start, end }) => ({ speaker, start: start / 1000, end: end / 1000 }));
    const speaking = conversation.speakers.filter((speaker) => conversation.speaking.has(speaker));
    const names = Object.fromEntries(conversation.names);
    assert.deepEqual({ turns, speaking, names }, expected, rule);
  }
});

test("so do those of the transcript", () => {
  const cases = JSON.parse(readFileSync(checkout("tests/cases/transcript.json")));
  assert(cases.length > 0);
  for (const { name, events, lines } of cases) {
    const transcript = new Transcript();
    events.forEach((event) => transcript.apply(event));
    assert.deepEqual(transcript.lines, lines, name);
  }
});

test("any events leave the turns and overlap that a list of who speaks each millisecond has", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const roll = dice(seed);
    const conversation = new Conversation();
    const ids = ["S1", "S2", "S3", "S4", "S5"];
    const open = new Set();
    const frames = [];
    const anyone = () => ids[roll(ids.length)];
    const stretch = (from, to) =>
      [from + roll(to - from + 1), from + roll(to - from + 1)].sort((a, b) => a - b);

    for (let hop = 0; hop < 40; hop++) {
      for (let i = 0; i < 5; i++) {
        const speaker = anyone();
        if (roll(3) === 0) {
          const type = open.delete(speaker) ? "speaker_end" : open.add(speaker) && "speaker_start";
          conversation.apply({ type, speaker, time: frames.length / 1000 });
        }
        frames.push(new Set(open));
      }
      if (roll(3) === 0) {
        const [start, end] = stretch(0, frames.length);
        frames.slice(start, end).forEach((speakers) => speakers.clear());
        const turns = Array.from({ length: roll(4) }, () => {
          const [speaker, [from, to]] = [anyone(), stretch(start, end)];
          frames.slice(from, to).forEach((speakers) => speakers.add(speaker));
          return { speaker, start: from / 1000, end: to / 1000 };
        });
        conversation.apply({ type: "revision", start: start / 1000, end: end / 1000, turns });
      }
      const [from, into] = [anyone(), anyone()];
      if (roll(8) === 0 && from !== into && !open.has(from)) {
        ids.splice(ids.indexOf(from), 1);
        frames.forEach((speakers) => speakers.delete(from) && speakers.add(into));
        conversation.apply({ type: "merge", from, into });
      }
      conversation.apply({ type: "progress", labelled: frames.length / 1000 });

      const spoke = ids.filter((id) => frames.some((speakers) => speakers.has(id)));
      assert.deepEqual(conversation.speakers, spoke, `seed ${seed}`);
      for (const id of spoke) {
        const { all, total } = conversation.lanes.get(id);
        assert.deepEqual(
          all,
          runs(frames, (speakers) => speakers.has(id)),
          `seed ${seed}`,
        );
        assert.equal(total, frames.filter((speakers) => speakers.has(id)).length);
      }
      assert.deepEqual(
        conversation.overlap.all,
        runs(frames, ({ size }) => size > 1),
        `seed ${seed}`,
      );
    }
  }
});

test("past the limit the oldest turns go", () => {
  const snapshot = meeting(3 * MAX_TURNS, 4);
  const conversation = new Conversation();
  conversation.apply(snapshot);
  const kept = conversation.turns(0, Infinity, Infinity);
  assert(
    snapshot.turns.length > MAX_TURNS && kept.length <= MAX_TURNS && kept.length > 0.85 * MAX_TURNS,
  );
  assert(kept[0].start >= conversation.keptFrom);
  assert.equal(kept.at(-1).end / 1000, snapshot.turns.at(-1).end);
});

test("the moves that undo a merge part any two speakers exactly", () => {
  for (let seed = 1; seed <= 200; seed++) {
    const roll = dice(seed);
    const before = Array.from({ length: 60 }, () => new Set(["a", "b"].filter(() => roll(5) < 2)));
    const [taken, own] = ["a", "b"].map((speaker) => {
      const spans = new Spans();
      runs(before, (speakers) => speakers.has(speaker)).forEach((run) => spans.insert(...run));
      return spans;
    });
    const frames = before.map(({ size }) => new Set(size > 0 ? ["b"] : []));
    for (const { start, end, also } of movesBack(taken, own)) {
      for (const speakers of frames.slice(start, end)) {
        if (also ? speakers.has("b") : speakers.delete("b")) speakers.add("a");
      }
    }
    assert.deepEqual(frames, before, `seed ${seed}`);
  }
});

test("a speaker's samples are the middles of their longest stretches alone, where there is sound", () => {
  const turns = [
    ["S1", 0, 20],
    ["S2", 3, 19],
    ["S1", 30, 50],
    ["S1", 60, 100],
  ].map(([speaker, start, end]) => ({ speaker, start, end }));
  const conversation = new Conversation();
  conversation.apply({ ...meeting(100, 2), turns });
  const samples = (speaker) =>
    clearestSpeech(conversation, speaker, 55_000).map(({ start, end }) => `${start}-${end}`);
  assert.deepEqual(samples("S1"), ["36000-44000", "200-2800", "19100-19900"]);
  assert.deepEqual(samples("S2"), ["7000-15000"]);
});

test("a tape is a WAV file that keeps the input's clock, at any rate", async () => {
  for (const [rate, channels, kept] of [
    [48_000, 2, 16_000],
    [44_100, 1, 22_050],
    [8000, 1, 8000],
  ]) {
    const tape = new Tape("", { rate, channels });
    const input = new Float32Array(20 * rate * channels).fill(0.5, 17 * rate * channels);
    for (let at = 0; at < input.length; at += 4096) tape.push(input.subarray(at, at + 4096));
    const wav = Buffer.from(await tape.blob.arrayBuffer());
    const samples = new Int16Array(Uint8Array.from(wav.subarray(44)).buffer);
    assert.deepEqual(
      [tape.length, wav.readUInt32LE(24), wav.readUInt32LE(40), samples.indexOf(16_383)],
      [20_000, kept, 2 * samples.length, 17 * kept],
    );
  }
});
