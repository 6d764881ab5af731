import { button, h, setText } from "./dom.js";
import { sentence } from "./format.js";

/**
 * Asks in a modal dialog, which stays open with the cause if the action fails.
 * @param {object} question
 * @param {(Node | string)[]} question.title
 * @param {Node[]} question.body
 * @param {string} question.verb What the confirming button says.
 * @param {() => Promise<void>} question.action
 */
export function ask({ title, body, verb, action }) {
  const failure = h("p", { class: "failure", role: "alert" });
  const cancel = button({}, () => dialog.close(), "Cancel");
  const confirm = h("button", { class: "button primary" }, verb);
  const form = h(
    "form",
    {},
    h("h2", { id: "dialog-title" }, ...title),
    ...body,
    failure,
    h("div", { class: "actions" }, cancel, confirm),
  );
  const dialog = h("dialog", { class: "card", "aria-labelledby": "dialog-title" }, form);
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await action().then(
      () => dialog.close(),
      (error) => setText(failure, sentence(error)),
    );
    busy = false;
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
