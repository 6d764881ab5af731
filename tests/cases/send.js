// Sends 16-bit samples at 16 kHz from a file with the browsers' module: node send.js URL ID FILE

import { readFileSync } from "node:fs";
import WebSocket from "ws";
import { Sender } from "../../web/diarized.js";

globalThis.WebSocket = WebSocket;
// Node.js 18 has none.
globalThis.CustomEvent ??= Event;

const [url, id, file] = process.argv.slice(2);
const samples = new Int16Array(Uint8Array.from(readFileSync(file)).buffer);
const sender = new Sender(id, { url, sampleRate: 16_000 });
sender.push(Float32Array.from(samples, (sample) => sample / 32768));
await sender.end();
