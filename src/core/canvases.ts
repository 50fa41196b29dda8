// Draws on a canvas. The page paints a picture from the worker, unless the canvas has been transferred to the worker.

import { paint, type Context2D } from '../protocol/picture.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Connection } from './connection.js';
import type { Handle } from './handle.js';

/** The id of each transferred canvas, which is that of the first value drawn on it. */
const handed = new WeakMap<object, { readonly connection: Connection; readonly id: number }>();
const unreachable = new FinalizationRegistry<() => void>((forget) => forget());

const refusal = (cause: string): GradwireError =>
  new GradwireError('FAILED_PRECONDITION', `the canvas ${cause}. Use a new one`);

function handOver(canvas: HTMLCanvasElement | OffscreenCanvas): OffscreenCanvas {
  try {
    const own = 'transferControlToOffscreen' in canvas ? canvas.transferControlToOffscreen() : canvas;
    // One that has a context cannot be sent. That must fail here, and not with the whole batch.
    return structuredClone(own, { transfer: [own] });
  } catch {
    throw refusal('has a context already, so it cannot be handed over');
  }
}

// This stands outside `drawOn`, because a closure made there would keep the canvas alive.
const forgetting = (connection: Connection, id: number) => (): void => connection.forgetCanvas(id);

/** Shows a value that holds one int32 for each pixel. */
export function drawOn(
  canvas: HTMLCanvasElement | OffscreenCanvas,
  pixels: Handle,
  shouldHandOver?: boolean,
): Promise<void> {
  if (typeof canvas?.getContext !== 'function') throw invalid(`expected a canvas, not ${show(canvas)}`);
  const [height, width] = pixels.shape;
  const { connection } = pixels.device;
  let given: OffscreenCanvas | undefined;
  if (shouldHandOver && !handed.has(canvas)) {
    given = handOver(canvas);
    handed.set(canvas, { connection, id: pixels.id });
    unreachable.register(canvas, forgetting(connection, pixels.id));
  }
  const owner = handed.get(canvas);
  if (owner && owner.connection !== connection) throw refusal('was handed to an engine that has ended');
  const context = owner ? undefined : (canvas.getContext('2d') as Context2D | null);
  if (context === null) throw refusal('has a context that is not 2d');
  const drawing = { width, height, canvasId: owner?.id, canvas: given };
  return connection.draw(pixels, drawing).then((picture) => context && paint(context, picture!, drawing));
}
