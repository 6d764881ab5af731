import { TOKEN_PATTERN, setToken, token } from "../client/token.js";
import { h, setText } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const REFUSED = "The daemon did not accept that token.";

/**
 * Asks for the token. It gives way to the view once the daemon accepts one.
 * @param {import("../client/monitor.js").Monitor} monitor
 */
export function gate(monitor) {
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    pattern: TOKEN_PATTERN,
    title: "One word of printable ASCII characters",
  });
  const failure = h("p", { class: "failure", role: "alert" }, token() ? REFUSED : "");
  const form = h(
    "form",
    { class: "card gate" },
    icon("lock"),
    h("h1", {}, "This daemon asks for a token"),
    h(
      "p",
      { class: "quiet" },
      "It is in the daemon's token file, or in its ",
      h("code", {}, "DIARIZED_TOKEN"),
      ". Only this tab keeps it.",
    ),
    h("label", { class: "field" }, "Token", input),
    failure,
    h("button", { class: "button primary" }, "Unlock"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(input.value);
    setText(failure, "");
    const answered = () => setText(failure, monitor.link === "locked" ? REFUSED : "");
    monitor.addEventListener("change", answered, { once: true });
    monitor.refresh();
  });
  return form;
}
