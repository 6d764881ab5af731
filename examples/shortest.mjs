// Who speaks when in 16 kHz mono samples, as they come. For Node.js 22 or later:
//   ffmpeg -v error -i FILE -f s16le -ar 16000 -ac 1 - | node shortest.mjs [HOST:PORT]

const socket = new WebSocket(`ws://${process.argv[2] ?? "127.0.0.1:7007"}/v1/streams/demo/audio`);
socket.onopen = async () => {
  for await (const samples of process.stdin) socket.send(samples);
  socket.send('{"type":"end"}');
};
socket.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  if (event.type === "speaker_start") console.log(event.time, event.speaker);
  if (event.type === "error") throw new Error(event.message);
};
socket.onerror = () => {
  throw new Error(`cannot reach ${socket.url}`);
};
