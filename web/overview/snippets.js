// A few lines of client code, with this daemon's address in them.

import { socketAddress } from "../client/socket.js";
import { token } from "../client/token.js";
import { button, h, setText } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { segments } from "../ui/segments.js";

/** @returns {[title: string, code: string][]} */
function examples() {
  const daemon = socketAddress(new URL(".", location.href)).href;
  const stream = `${daemon}v1/streams/meeting`;
  const query = token() ? "?token=TOKEN" : "";
  const shell = `# Play a recording to the daemon, and see who speaks
${token() ? "DIARIZED_TOKEN=TOKEN " : ""}diarized send meeting.wav --to ${daemon}`;
  const python = `# ffmpeg -i meeting.wav -f s16le -ar 16000 -ac 1 - | python client.py
import sys
from websockets.sync.client import connect

with connect("${stream}/audio${query}", ping_interval=None) as socket:
    while audio := sys.stdin.buffer.read(3200):
        socket.send(audio)
    socket.send('{"type": "end"}')
    for event in socket:
        print(event)`;
  const javascript = `// Follow the stream "meeting", whoever sends it
const socket = new WebSocket("${stream}/events${query}");
socket.onmessage = ({ data }) => {
  const { type, speaker, time } = JSON.parse(data);
  if (type === "speaker_start") console.log(speaker, "begins at", time);
};`;
  return [
    ["Shell", shell],
    ["Python", python],
    ["JavaScript", javascript],
  ];
}

export function snippets() {
  const choices = examples();
  const code = h("code");
  const copied = h("span", { "aria-live": "polite" });
  const tabs = segments("Language", choices, choose);

  /** @param {string} text */
  function choose(text) {
    const remark = /^(?:#|\/\/).*/.exec(text)?.[0] ?? "";
    code.replaceChildren(h("span", { class: "quiet" }, remark), text.slice(remark.length));
    tabs.update(text);
    setText(copied, "Copy");
  }
  choose(choices[0]?.[1] ?? "");

  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      setText(copied, "Copied");
    } catch {
      // A page on plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      setText(copied, "Selected");
    }
  }

  return h(
    "section",
    { class: "card snippets" },
    h(
      "div",
      { class: "bar" },
      h("h2", {}, "From your own code"),
      tabs.element,
      button({}, copy, icon("copy"), copied),
    ),
    h("pre", { tabindex: 0 }, code),
  );
}
