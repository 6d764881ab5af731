// A scrolling list of things in time, of any length. It is made of a block for each minute, and
// only blocks near the screen hold rows; the others keep their height. What is being read stays
// where it is when the list changes.
//
// The list is one stop for the Tab key. In it, the arrow keys move between rows and their buttons.

import { h, keyedList } from "./dom.js";

/** @import { Part } from "./dom.js" */

const BLOCK_MS = 60_000;
/** This near the foot, in pixels, the list counts as scrolled to its end. */
const AT_FOOT = 4;

/** @template {{ start: number }} Item Its time, in milliseconds. */
export class Scroll {
  /** Whether it was last left at its foot. */
  following = true;
  #list;
  #create;
  #guess;
  #moved;
  #showBlocks;
  #sights;
  /** @type {Block<Item>[]} */
  #blocks = [];
  #live = false;
  #width = 0;

  /**
   * @param {object} how
   * @param {(item: Item) => Part<Item>} how.create Makes a row.
   * @param {(item: Item, width: number) => number} how.guess A row's height, until it has been seen.
   * @param {() => void} how.moved Is told when `following` changes.
   * @param {AbortSignal} how.signal
   */
  constructor({ create, guess, moved, signal }) {
    this.#list = h("div", { role: "list" });
    this.element = h("div", { class: "scroll", role: "group", tabindex: 0 }, this.#list);
    this.#create = create;
    this.#guess = guess;
    this.#moved = moved;
    this.#sights = new IntersectionObserver((changes) => this.#sighted(changes), {
      root: this.element,
      rootMargin: "100% 0px",
    });
    this.#showBlocks = keyedList(
      this.#list,
      (/** @type {Item[]} */ items) => `${minuteOf(items[0])}`,
      () => this.#newBlock(),
    );
    this.element.addEventListener("scroll", () => this.#noteFollowing());
    this.element.addEventListener("keydown", (event) => this.#pressed(event));
    const sizes = new ResizeObserver(() => this.#steadily(() => {}));
    sizes.observe(this.element);
    signal.addEventListener("abort", () => [sizes, this.#sights].forEach((it) => it.disconnect()));
  }

  /** @param {boolean} live Whether the list is to stay at its foot while it is `following`. */
  set live(live) {
    if (live === this.#live) return;
    this.#live = live;
    this.#steadily(() => {});
  }

  /** @param {Item[]} items By time. */
  show(items) {
    /** @type {Item[][]} */
    const minutes = [];
    for (const item of items) {
      if (minuteOf(item) !== minuteOf(minutes.at(-1)?.[0])) minutes.push([]);
      minutes.at(-1)?.push(item);
    }
    this.#steadily(() => {
      const old = this.#blocks;
      this.#blocks = this.#showBlocks(minutes);
      for (const { element } of old) if (!element.parentNode) this.#sights.unobserve(element);
    });
  }

  /** Brings the rows up to date with whatever they show besides their items. */
  refresh() {
    for (const block of this.#blocks) if (block.filled) block.fill();
  }

  /**
   * Scrolls to an item.
   * @param {Item | undefined} item
   * @param {"top" | "near"} place `near` leaves the list alone if the row is in sight.
   * @returns {Element | undefined} Its row.
   */
  reveal(item, place) {
    const row = item && this.#rowOf(item);
    if (!row) return;
    const [box, frame] = [row.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (place === "near" && box.top >= frame.top && box.bottom <= frame.bottom) return row;
    const above = place === "top" ? 0 : Math.max(0, (frame.height - box.height) / 3);
    this.element.scrollTop += box.top - frame.top - above;
    // The scroll event comes too late to keep the next change from going back to the foot.
    this.#noteFollowing();
    return row;
  }

  /** @param {Item} item */
  inSight(item) {
    const row = this.#blockOf(item)?.rowOf(item);
    return !!row && this.#rowsInSight().includes(row);
  }

  firstInSight() {
    return this.#itemOf(this.#rowsInSight()[0]);
  }

  toFoot() {
    this.#blocks.at(-1)?.fill();
    this.element.scrollTop = this.element.scrollHeight;
    this.#noteFollowing();
  }

  #noteFollowing() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const following = scrollHeight - clientHeight - scrollTop < AT_FOOT;
    if (following !== this.following) queueMicrotask(this.#moved);
    this.following = following;
  }

  #newBlock() {
    const block = new Block(this.#create, (item) => this.#guess(item, this.#width));
    this.#sights.observe(block.element);
    return block;
  }

  /** @param {IntersectionObserverEntry[]} changes */
  #sighted(changes) {
    this.#steadily(() => {
      const blocks = new Map(
        this.#blocks.map((block) => [/** @type {Element} */ (block.element), block]),
      );
      for (const { target, isIntersecting, boundingClientRect } of changes) {
        if (isIntersecting) blocks.get(target)?.fill();
        else if (!target.matches(":focus-within"))
          blocks.get(target)?.empty(boundingClientRect.height);
      }
    });
  }

  /**
   * Makes a change, and undoes any shift of the first row in sight that outlives it.
   * @param {() => void} change
   */
  #steadily(change) {
    const pinned = this.#live && this.following;
    const rows = pinned || this.element.scrollTop === 0 ? [] : this.#rowsInSight();
    const tops = rows.map((row) => row.getBoundingClientRect().top);
    this.#width = this.element.clientWidth || this.#width;
    change();
    if (pinned) return this.toFoot();
    const at = rows.findIndex((row) => row.isConnected);
    const shift = (rows[at]?.getBoundingClientRect().top ?? 0) - (tops[at] ?? 0);
    if (Math.abs(shift) >= 1) this.element.scrollTop += shift;
  }

  #rowsInSight() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return [...this.#list.querySelectorAll("[role=listitem]")].filter((row) => {
      const box = row.getBoundingClientRect();
      return box.bottom > top + 1 && box.top < bottom;
    });
  }

  /** @param {Item} item */
  #blockOf(item) {
    return this.#blocks.find(({ items }) => minuteOf(items[0]) === minuteOf(item));
  }

  /** @param {Item} item */
  #rowOf(item) {
    const block = this.#blockOf(item);
    if (block && !block.filled) this.#steadily(() => block.fill());
    return block?.rowOf(item);
  }

  /** @param {Element | null | undefined} row */
  #itemOf(row) {
    return this.#blocks.find(({ element }) => element === row?.parentNode)?.itemOf(row);
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const { key, target, altKey, metaKey, shiftKey } = event;
    if (!(target instanceof Element) || altKey || metaKey || shiftKey) return;
    const row = target.closest("[role=listitem]");
    const buttons = (/** @type {Element | null | undefined} */ of) => [
      ...(of?.querySelectorAll("button") ?? []),
    ];
    const column = buttons(row).findIndex((each) => each === target);
    const items = this.#blocks.flatMap((block) => block.items);
    const current = this.#itemOf(row);
    const at = current ? items.indexOf(current) : -1;
    /** @param {number} index */
    const rowAt = (index) => this.reveal(items[index], "near");

    let next;
    if (key === "Home") next = buttons(rowAt(0)).at(column);
    else if (key === "End") next = buttons(rowAt(items.length - 1)).at(column);
    else if (!key.startsWith("Arrow")) return;
    else if (!row) next = buttons(this.#rowsInSight()[0]).at(-1);
    else if (key === "ArrowUp") next = buttons(rowAt(at - 1))[column];
    else if (key === "ArrowDown") next = buttons(rowAt(at + 1))[column];
    else next = buttons(row)[column + (key === "ArrowLeft" ? -1 : 1)];
    event.preventDefault();
    next?.focus({ preventScroll: true });
  }
}

/** @param {{ start: number } | undefined} item */
const minuteOf = (item) => item && Math.floor(item.start / BLOCK_MS);

/** @template {{ start: number }} Item */
class Block {
  element = h("div");
  /** @type {Item[]} */
  items = [];
  /** @type {Part<Item>[] | null} */
  #rows = null;
  /** The height that it had when last seen, over the one guessed for it. */
  #scale = 1;
  #showRows;
  #guess;

  /**
   * @param {(item: Item) => Part<Item>} create
   * @param {(item: Item) => number} guess
   */
  constructor(create, guess) {
    // A row outlives a change of its speaker or words. Several may begin at the same time.
    const keyOf = (/** @type {Item} */ item) =>
      `${item.start} ${this.items.filter(({ start }) => start === item.start).indexOf(item)}`;
    this.#showRows = keyedList(this.element, keyOf, create);
    this.#guess = () => this.items.reduce((sum, item) => sum + guess(item), 0);
  }

  get filled() {
    return this.#rows !== null;
  }

  /** @param {Item[]} items */
  update(items) {
    this.items = items;
    if (this.filled) this.fill();
    else this.element.style.height = `${Math.round(this.#scale * this.#guess())}px`;
  }

  fill() {
    this.#rows = this.#showRows(this.items);
    this.element.style.height = "";
  }

  /** @param {number} height */
  empty(height) {
    if (!this.filled) return;
    this.#showRows([]);
    this.#rows = null;
    if (height > 0) this.#scale = height / this.#guess();
    this.update(this.items);
  }

  /** @param {Item} item One of its items, or one that an item of the same time has replaced. */
  rowOf(item) {
    const sameTime = this.items.findIndex(({ start }) => start === item.start);
    return this.#rows?.[Math.max(this.items.indexOf(item), sameTime)]?.element;
  }

  /** @param {Element | null | undefined} row */
  itemOf(row) {
    return this.items[this.#rows?.findIndex(({ element }) => element === row) ?? -1];
  }
}
