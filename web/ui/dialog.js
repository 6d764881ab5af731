import { button, h, setText } from "./dom.js";
import { sentence } from "./format.js";

/** @typedef {(closed: AbortSignal) => Node[]} Content */

/**
 * Asks in a modal dialog, which stays open with the cause if the action fails.
 * @param {object} question
 * @param {(Node | string)[]} question.title
 * @param {Content} question.body
 * @param {string} [question.verb] What the confirming button says, if there is one.
 * @param {Node[]} [question.others] More buttons beside it.
 * @param {Content} [question.after] What stands below them.
 * @param {(choice: string) => Promise<void>} question.action Is given the pressed button's value.
 */
export function ask({ title, body, verb, others = [], after = () => [], action }) {
  const open = new AbortController();
  const failure = h("p", { class: "failure", role: "alert" });
  const cancel = button({}, () => dialog.close(), "Cancel");
  // Enter presses a form's first submitting button, so this one stands before the others.
  const confirm = verb ? [h("button", { class: "button primary" }, verb)] : [];
  const form = h(
    "form",
    {},
    h("h2", { id: "dialog-title" }, ...title),
    ...body(open.signal),
    failure,
    h("div", { class: "actions" }, ...confirm, cancel, ...others),
    ...after(open.signal),
  );
  const dialog = h("dialog", { class: "card", "aria-labelledby": "dialog-title" }, form);
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await action(event.submitter?.getAttribute("value") ?? "").then(
      () => dialog.close(),
      (error) => setText(failure, sentence(error)),
    );
    busy = false;
  });
  dialog.addEventListener("close", () => {
    open.abort();
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  // Where nothing else asks for the focus, a stray Enter must not confirm.
  if (!form.querySelector("[autofocus]")) cancel.focus();
}
