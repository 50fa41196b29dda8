/** Resolves at the next animation frame, or where there are no frames, in the next task. */
export function nextFrame(): Promise<void> {
  return new Promise((resolve) => (globalThis.requestAnimationFrame ?? setTimeout)(() => resolve()));
}
