import * as gw from 'gradwire';
import * as debug from 'gradwire/debug';
import { expect, test } from 'vitest';
import { options, useEngine, withFreshEngine } from '../support/engine.js';
import { expectThrow, range } from '../support/values.js';

useEngine();

const names = () => debug.metricsAsJson().map(({ name }) => name);

test('a counter adds up, and is gone from the exports once disposed', () => {
  const steps = debug.counter('steps');
  expect([1, 5].map((amount) => (steps.add(amount), steps.value()))).toEqual([1, 6]);
  expectThrow(() => debug.gauge('steps'), 'ALREADY_EXISTS', /"steps" is taken by the counter/);
  expectThrow(() => steps.add(-1), 'INVALID_ARGUMENT', /^steps: a counter cannot go down/);
  steps.dispose();
  expect(names()).toEqual([]);
});

test('a reader counts from its making, gives deltas, and reads a gauge as it is', () => {
  using frames = debug.counter('frames', { labels: ['fate'] });
  using level = debug.gauge('level');
  frames.add(10, { fate: 'shown' });
  level.set(1);
  const [ofFrames, ofLevel] = [frames.reader(), level.reader()];
  frames.add(1, { fate: 'shown' });
  level.set(5);
  const deltas = [ofFrames.delta({ fate: 'shown' }), ofFrames.delta({ fate: 'shown' })];
  frames.add(2, { fate: 'shown' });
  expect([...deltas, ofFrames.delta({ fate: 'shown' }), ofFrames.value({ fate: 'shown' })]).toEqual([
    1, 0, 2, 3,
  ]);
  expect([ofFrames.value({ fate: 'dropped' }), ofLevel.value(), ofLevel.delta()]).toEqual([0, 5, 5]);
});

test('a sample at a limit lies in the next bucket', () => {
  using sizes = debug.histogram('sizes', { limits: debug.exponentialLimits(1, 2, 2) });
  sizes.observe(1);
  const reader = sizes.reader();
  sizes.observe(5);
  expect([sizes.limits, sizes.value(), reader.delta()]).toMatchObject([
    [1, 2],
    { count: 2, sum: 6, counts: [0, 1, 1] },
    { count: 1, sum: 5, counts: [0, 0, 1] },
  ]);
});

test('the exports keep every value, and escape what users wrote', () => {
  using files = debug.counter('files_total', { help: 'C:\\ and\n"more"', labels: ['name'] });
  using state = debug.gauge('state', { labels: ['part'] });
  using waits = debug.histogram('waits', { limits: [1, 2.5] });
  files.add(2, { name: 'a"} 9\n\\兔' });
  for (const [part, value] of Object.entries({ a: true, b: 'o"k', c: -Infinity, d: NaN }))
    state.set(value, { part });
  [0.5, 1, 7].forEach((sample) => waits.observe(sample));
  expect(debug.metricsAsPrometheus()).toBe(String.raw`# HELP files_total C:\\ and\n"more"
# TYPE files_total counter
files_total{name="a\"} 9\n\\兔"} 2
# TYPE state gauge
state{part="a"} 1
state{part="b",value="o\"k"} 1
state{part="c"} -Inf
state{part="d"} NaN
# TYPE waits histogram
waits_bucket{le="1"} 2
waits_bucket{le="2.5"} 2
waits_bucket{le="+Inf"} 3
waits_sum 8.5
waits_count 3
`);
  const json = JSON.parse(JSON.stringify(debug.metricsAsJson()));
  expect(json).toEqual(debug.metricsAsJson());
  expect(json[0].cells).toEqual([{ labels: { name: 'a"} 9\n\\兔' }, value: 2 }]);
  expect(json[1].cells.map(({ value }) => value)).toEqual([true, 'o"k', '-Infinity', 'NaN']);
});

test('bad names, labels and values are refused, and register nothing', () => {
  using waits = debug.histogram('waits', { limits: [1], labels: ['id'] });
  for (const [call, message] of [
    [() => debug.counter('two words'), /"two words"/],
    [() => debug.counter('ok', { labels: ['a-b'] }), /"a-b" cannot name a label/],
    [() => debug.counter('ok', { labels: ['a', 'a'] }), /twice/],
    [() => debug.histogram('ok', { limits: [2, 2] }), /must rise/],
    [() => debug.histogram('ok', { limits: [1], labels: ['le'] }), /"le"/],
    [() => waits.observe(1), /^waits: expected .* \["id"\]/],
    [() => waits.observe(1, { id: 1, other: 2 }), /"other"/],
    [() => waits.observe(NaN, { id: 1 }), /finite/],
  ])
    expectThrow(call, 'INVALID_ARGUMENT', message);
  expectThrow(() => debug.counter('waits_count'), 'ALREADY_EXISTS', /histogram waits/);
  range(10_000).forEach((id) => waits.observe(1, { id }));
  expectThrow(() => waits.observe(1, { id: -1 }), 'RESOURCE_EXHAUSTED', /10000 tuples/);
  expect(names()).toEqual(['waits']);
});

test('the queued work can be read at once, and falls to zero when the device has done it', async () => {
  using engine = debug.watchEngine();
  const x = gw.tensor([1, 2, 3]);
  range(1500).forEach(() => x.neg().dispose());
  expect(engine.queuedOps.value()).toBe(1501);
  await expect.poll(() => engine.queuedOps.value()).toBe(0);
  expect([engine.ops.value(), engine.tensors.value()]).toEqual([1501, gw.memory().numTensors]);
  expect(debug.watchEngine()).toBe(engine);
});

test("the engine's metrics agree with stats, count failures, and outlast an engine", async () => {
  using engine = debug.watchEngine();
  const on = { device: options.device };
  const work = async () => {
    await gw.tensor([1, 2]).softmax().data();
    await gw
      .gather([1], [3])
      .data()
      .catch(() => {});
    const { dispatches, deviceBytes } = await gw.stats();
    expect(engine.deviceBytes.value(on)).toBe(deviceBytes);
    return dispatches;
  };
  const dispatches = (await withFreshEngine({}, work)) + (await withFreshEngine({}, work));
  expect(engine.dispatches.value(on)).toBe(dispatches);
  expect(engine.failures.value({ code: 'INVALID_ARGUMENT' })).toBe(2);
  expect(engine.replySeconds.value().count).toBe(4);
  expect(debug.metricsAsPrometheus()).toContain(
    `gradwire_dispatches_total{device="${on.device}"} ${dispatches}\n`,
  );
});
