// Sends what the code shows to the page, up to a limit.

import type { Reply, View } from '../messages.js';

const MOST_VIEWS = 100;
const MOST_CHARACTERS = 2_000;

const reply = (message: Reply): void => postMessage(message);

const pending: Promise<void>[] = [];
let places = 0;

/** What needs no read is sent at once, so that it arrives even if an endless loop follows. */
export function send(view: View | Promise<View>): void {
  const place = places++;
  if (view instanceof Promise)
    pending.push(view.then((ready) => reply({ type: 'view', place, view: ready })));
  else reply({ type: 'view', place, view });
}

/** Past the limit, `make` is not even called. */
export function sendIfRoom(make: () => View | Promise<View>): void {
  if (places < MOST_VIEWS) send(make());
  else if (places === MOST_VIEWS)
    send(viewOfText(`A run shows ${MOST_VIEWS} outputs. The rest are left out.`));
}

export async function allSent(): Promise<void> {
  while (pending.length > 0) await pending.shift();
}

export function end(milliseconds: number): void {
  reply({ type: 'end', milliseconds });
}

export const viewOfText = (text: string): View => ({
  kind: 'text',
  text: text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text,
});
