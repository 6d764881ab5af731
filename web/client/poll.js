/**
 * Runs `step` now and again after each pause, until `signal` aborts. Steps never overlap, and a
 * hidden tab asks for nothing.
 * @param {() => Promise<number>} step Handles its own errors, and returns the pause in milliseconds.
 * @param {AbortSignal} signal
 * @returns {() => void} Cuts the present pause short.
 */
export function poll(step, signal) {
  let timer = 0;
  let busy = false;
  let again = false;

  async function run() {
    clearTimeout(timer);
    again = busy;
    if (busy || signal.aborted || document.hidden) return;
    busy = true;
    const pause = await step();
    busy = false;
    timer = setTimeout(run, again ? 0 : pause);
  }

  document.addEventListener("visibilitychange", run, { signal });
  timer = setTimeout(run);
  return run;
}
