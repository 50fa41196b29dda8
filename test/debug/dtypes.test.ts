import * as gw from 'gradwire';
import * as debug from 'gradwire/debug';
import { expect, test } from 'vitest';
import { SAMPLES } from '../support/dtype-samples.js';
import { useEngine } from '../support/engine.js';

useEngine();

test.each(SAMPLES)('$dtype passes a custom device, and is logged by name', async (sample) => {
  const lines = [];
  using logger = debug.opLogger({ log: (line) => lines.push(line) });
  using finder = debug.nanFinder();
  for (const { name } of [logger, finder]) {
    expect(await gw.withDevice(name, sample.tensor).reverse().data()).toEqual(sample.reversed);
    expect(await sample.tensor().to(name).to('cpu').data()).toEqual(sample.values);
  }
  expect(lines).toContain(`reverse: Slice(${sample.dtype}[3]) -> ${sample.dtype}[3]`);
  expect(await finder.first()).toBeUndefined();
});

test.each(SAMPLES)('$dtype counts the bytes that are stored', async ({ tensor, bytes }) => {
  using engine = debug.watchEngine();
  using tracker = debug.trackTensors();
  const before = engine.tensorBytes.value();
  const x = tensor();
  const counts = [
    engine.tensorBytes.value() - before,
    tracker.report()[0].bytes,
    (await debug.debugInfo(x)).bytes,
  ];
  expect(counts).toEqual(new Array(3).fill(bytes.length));
});

test.each(['float16', 'bfloat16', 'float64', 'complex64'])('the first NaN of %s is found', async (dtype) => {
  using finder = debug.nanFinder();
  const x = gw.tensor([1, Infinity], null, dtype).to(finder.name);
  x.sub(x).add(1);
  expect(await finder.first()).toMatchObject({
    op: 'sub',
    index: 1,
    message: expect.stringContaining(`${dtype}[2]`),
  });
});

test('a float16 that overflows is an Infinity, and a float64 past the float32s is none', async () => {
  using finder = debug.nanFinder({ infinity: true });
  gw.withDevice(finder.name, () => {
    gw.tensor([1e100, 1], null, 'float64').square();
    gw.tensor([1, 300], null, 'float16').mul(300);
  });
  expect(await finder.first()).toMatchObject({ op: 'mul', index: 1 });
});
