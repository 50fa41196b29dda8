// How the worker treats the GPU's queue, seen by running the worker file after a script that watches it.

import { DIST, expect, test } from './support/fixtures.js';

/** Runs in the worker. It tells the page how many submits are in flight at each new one, and whether it is empty. */
function watchSubmits(userAgent) {
  Object.defineProperty(navigator, 'userAgent', { value: userAgent });
  const channel = new BroadcastChannel('submits');
  const { submit } = GPUQueue.prototype;
  let inFlight = 0;
  GPUQueue.prototype.submit = function (buffers) {
    submit.call(this, buffers);
    if (buffers.length > 0) {
      inFlight++;
      void this.onSubmittedWorkDone().then(() => inFlight--);
    }
    channel.postMessage({ inFlight, isEmpty: buffers.length === 0 });
  };
}

/** Queues products without waiting, and gives what was submitted by the time that the last is read. */
const submitsOfWork = (gw, userAgent, { count, scale } = { count: 40, scale: 1 }) =>
  gw.evaluate(
    async (gw, { prelude, path, count, scale }) => {
      const submits = [];
      const channel = new BroadcastChannel('submits');
      channel.onmessage = ({ data }) => submits.push(data);
      const script = new Blob([prelude, await (await fetch(path)).text()], { type: 'text/javascript' });
      const { software } = await gw.init({
        device: 'webgpu',
        worker: new Worker(URL.createObjectURL(script)),
      });
      const side = scale * (software ? 256 : 2048);
      let x = gw.eye(side);
      for (let step = 0; step < count; step++) x = x.matMul(x);
      await x.sum().item();
      return submits;
    },
    { prelude: `(${watchSubmits})(${JSON.stringify(userAgent)});`, path: `${DIST}/worker.js`, count, scale },
  );

test('a long batch goes out as many short submits, few of them in flight', async ({ gw }) => {
  const submits = await submitsOfWork(gw, 'Safari');
  expect(submits.length).toBeGreaterThanOrEqual(10);
  expect(Math.max(...submits.map(({ inFlight }) => inFlight))).toBeLessThanOrEqual(3);
  expect(submits.filter(({ isEmpty }) => isEmpty)).toEqual([]);
});

test('one long kernel goes out as several submits', async ({ gw }) => {
  const submits = await submitsOfWork(gw, 'Safari', { count: 1, scale: 4 });
  expect(submits.length).toBeGreaterThanOrEqual(8);
  expect(Math.max(...submits.map(({ inFlight }) => inFlight))).toBeLessThanOrEqual(3);
});

test('Firefox is sent empty submits while work is awaited, so that it notices the end', async ({ gw }) => {
  const submits = await submitsOfWork(gw, 'Firefox');
  expect(submits.some(({ isEmpty }) => isEmpty)).toBe(true);
});
