// Keeps the keyboard's place when the control that has the focus is removed, hidden or disabled.
// A browser would drop it to the top of the page.

const CONTROLS = "a[href], button";

/** @param {Element} element */
const usable = (element) => element.isConnected && !element.closest("[hidden], :disabled");

/**
 * An element and what stands round it, the nearest first. After a list's row come its neighbours.
 * @param {Element | null} element
 * @returns {Element[]}
 */
function surroundings(element) {
  if (!element) return [];
  const isRow = element.matches("li, tr, [role=listitem]");
  const neighbours = isRow ? [element.nextElementSibling, element.previousElementSibling] : [];
  return [element, ...neighbours.filter((each) => !!each), ...surroundings(element.parentElement)];
}

export function keepFocusNearby() {
  /** @type {Element[]} Round the last focus outside a dialog, which gives it back when it closes. */
  let trail = [];
  addEventListener("focusin", ({ target }) => {
    if (target instanceof Element && !target.closest("dialog")) trail = surroundings(target);
  });

  function rescue() {
    const [last] = trail;
    if (!last || usable(last) || document.querySelector("dialog")) return;
    for (const around of trail.filter(usable)) {
      const control = [...around.querySelectorAll(CONTROLS)].find(usable);
      if (control instanceof HTMLElement) return control.focus({ preventScroll: true });
    }
  }
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] };
  new MutationObserver(rescue).observe(document.body, changes);
}
