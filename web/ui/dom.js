// Builds and updates elements. A string is only ever put in as text.

/** @typedef {Record<string, string | number | boolean | null>} Attributes */

/**
 * Sets the attributes that differ. `false` and `null` remove one.
 * @param {Element} element
 * @param {Attributes} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    const text = value === true ? "" : String(value);
    if (value === false || value === null) element.removeAttribute(name);
    else if (element.getAttribute(name) !== text) element.setAttribute(name, text);
  }
}

/**
 * Leaves unchanged text alone, so that it stays selected and is not read out again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Node | string)[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  set(element, attributes);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Node[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  set(element, attributes);
  element.append(...children);
  return element;
}

/**
 * @param {Attributes} attributes
 * @param {() => void} click
 * @param {(Node | string)[]} children
 */
export function button(attributes, click, ...children) {
  const element = h("button", { type: "button", class: "button", ...attributes }, ...children);
  // Unlike a disabled button, one that is only marked so keeps the focus.
  element.addEventListener("click", () => element.hasAttribute("aria-disabled") || click());
  return element;
}

/**
 * A button that asks for a recording.
 * @param {(file: File) => void} chosen
 * @param {(Node | string)[]} children
 */
export function fileButton(chosen, ...children) {
  const picker = h("input", { type: "file", accept: "audio/*,video/*" });
  picker.addEventListener("change", () => {
    if (picker.files?.[0]) chosen(picker.files[0]);
    picker.value = "";
  });
  return button({}, () => picker.click(), ...children);
}

/**
 * @template Value
 * @typedef {{ element: Element, update: (value: Value) => void }} Part
 */

/**
 * Keeps one child of `parent` for each item. A child lives as long as its key, and so keeps focus.
 * @template Item
 * @template {Part<Item>} Row
 * @param {Element} parent
 * @param {(item: NoInfer<Item>) => string} keyOf
 * @param {(item: Item) => Row} create
 * @returns {(items: Item[]) => Row[]}
 */
export function keyedList(parent, keyOf, create) {
  /** @type {Map<string, Row>} */
  let rows = new Map();
  return (items) => {
    const old = rows;
    rows = new Map();
    for (const item of items) {
      const row = old.get(keyOf(item)) ?? create(item);
      row.update(item);
      rows.set(keyOf(item), row);
    }
    for (const [key, row] of old) if (!rows.has(key)) row.element.remove();
    let next = parent.firstElementChild;
    for (const { element } of rows.values()) {
      // Moving an element takes the focus from it, so the others move round that one.
      const stays = element.parentNode === parent && element.contains(document.activeElement);
      if (element === next || stays) next = element.nextElementSibling;
      else parent.insertBefore(element, next);
    }
    return [...rows.values()];
  };
}
