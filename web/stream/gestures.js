/** Wheel movement, in pixels, that doubles the time shown. */
const DOUBLES_AT = 200;
/** A pointer that moves less than this, in pixels, has clicked. */
export const CLICK_PIXELS = 5;
/** For wheels that count in lines. */
const LINE_PIXELS = 16;

/**
 * Dragging and sideways scrolling move the view. Ctrl and the wheel, or a pinch on a touchpad, zoom.
 * @param {HTMLElement} plot
 * @param {HTMLElement} axis As wide as the time shown.
 * @param {import("../model/viewport.js").Viewport} view
 * @param {(move: () => void) => void} steer
 * @param {(time: number, speaker: string | undefined) => void} clicked With the lane's speaker.
 */
export function gestures(plot, axis, view, steer, clicked) {
  /** @param {number} pixels */
  const slide = (pixels) =>
    steer(() => view.moveTo(view.from + (pixels * view.length) / axis.clientWidth));

  let lastX = 0;
  /** @type {HTMLCanvasElement | null} Where the pointer went down, until it has become a drag. */
  let pressed = null;
  plot.addEventListener("pointerdown", ({ target, pointerId, clientX, button }) => {
    if (!(target instanceof HTMLCanvasElement) || button !== 0) return;
    plot.setPointerCapture(pointerId);
    [pressed, lastX] = [target, clientX];
  });
  plot.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (!plot.hasPointerCapture(pointerId)) return;
    if (pressed && Math.abs(lastX - clientX) < CLICK_PIXELS) return;
    slide(lastX - clientX);
    [pressed, lastX] = [null, clientX];
  });
  plot.addEventListener("pointerup", ({ pointerId, clientX }) => {
    if (!pressed || !plot.hasPointerCapture(pointerId)) return;
    const { left, width } = axis.getBoundingClientRect();
    clicked(view.from + (view.length * (clientX - left)) / width, pressed.dataset.speaker);
  });

  /** @param {WheelEvent} event */
  function wheel(event) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const [x, y] = [event.deltaX * unit, event.deltaY * unit];
    if (event.ctrlKey) {
      const { left, width } = axis.getBoundingClientRect();
      steer(() => view.zoom(2 ** (y / DOUBLES_AT), Math.max(0, (event.clientX - left) / width)));
    } else if (event.shiftKey || Math.abs(x) > Math.abs(y)) {
      slide(x || y);
    } else {
      return;
    }
    event.preventDefault();
  }
  plot.addEventListener("wheel", wheel, { passive: false });
}
