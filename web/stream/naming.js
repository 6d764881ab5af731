import { request, streamPath } from "../client/api.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { avatar } from "../ui/speaker.js";

/**
 * Asks for a speaker's name, and whether to remember their voice.
 * @param {string} id The stream's.
 * @param {string} speaker
 * @param {string | undefined} present Their name so far.
 * @param {(name: string) => void} named
 */
export function askName(id, speaker, present, named) {
  const input = h("input", {
    value: present ?? "",
    required: true,
    autocomplete: "off",
    dir: "auto",
  });
  const remember = h("input", { type: "checkbox" });
  const why =
    "The daemon keeps a voiceprint, no audio, and names them in later streams. It replaces a voice of the same name.";
  ask({
    title: [avatar(speaker), "Who is this?"],
    body: [
      h("label", { class: "field" }, "Name", input),
      h(
        "label",
        { class: "choice" },
        remember,
        "Remember this voice",
        h("span", { class: "hint" }, why),
      ),
    ],
    verb: "Save",
    async action() {
      const body = { name: input.value, remember: remember.checked };
      const response = await request(`${streamPath(id)}/speakers/${speaker}`, "PATCH", body);
      named((await response.json()).name);
    },
  });
  input.select();
}
