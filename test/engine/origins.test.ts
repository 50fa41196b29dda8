// A late failure says where in the user's program it came from.

import * as gw from 'gradwire';
import { nanFinder, trackCallSites } from 'gradwire/debug';
import * as nn from 'gradwire/nn';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { useEngine } from '../support/engine.js';

useEngine();

const LINES = readFileSync(import.meta.filename, 'utf8').split('\n');

/** The op, the layer and the text of the line that a message names. */
function originIn(message) {
  const line = message.match(/origins\.test\.ts:(\d+):/)?.[1];
  const [op, layer] = [message.match(/^.*?(?=: | gave)/)[0], message.match(/in layer ([\w.]+)/)?.[1]];
  return { op, layer, line: LINES[line - 1]?.trim() };
}

const failureOf = (promise) =>
  promise.then(
    () => 'no failure',
    ({ message }) => originIn(message),
  );

class Encoder extends nn.Module {
  tables = [nn.embedding(10, 1), nn.embedding(4, 1)];
  forward(ids) {
    const wide = this.tables[0].call(ids);
    return wide.add(this.tables[1].call(ids));
  }
}
const SECOND_TABLE = {
  op: 'gather',
  layer: 'encoder.tables.1',
  line: 'return wide.add(this.tables[1].call(ids));',
};
const newModel = () => nn.sequential({ encoder: new Encoder() });
const ids = (id) => gw.tensor(Int32Array.of(id));

test('eagerly it names the layer, and the line too while call sites are tracked', async () => {
  const model = newModel();
  expect(await failureOf(model.call(ids(7)).data())).toEqual({ ...SECOND_TABLE, line: undefined });
  onTestFinished(trackCallSites().dispose);
  expect(await failureOf(model.call(ids(7)).data())).toEqual(SECOND_TABLE);
});

test('under jit it names both, also in a loop, under a tape and in fit', async () => {
  const model = newModel();
  const predict = gw.jit((x) => model.call(x));
  const results = [
    predict(ids(7)),
    new gw.GradientTape().record(() => predict(ids(7))),
    gw.scan((_, id) => [null, model.call(id)], null, ids(7))[1],
  ];
  for (const result of results) expect(await failureOf(result.data())).toEqual(SECOND_TABLE);
  const options = { loss: nn.losses.meanSquaredError, optimizer: nn.sgd() };
  expect(await failureOf(nn.fit(model, { x: [7], y: [[0]] }, options))).toEqual(SECOND_TABLE);
});

test("in a model of the library's layers alone, it names the call of fit", async () => {
  const options = { loss: nn.losses.meanSquaredError, optimizer: nn.sgd() };
  const training = nn.fit(nn.sequential([nn.embedding(4, 1)]), { x: [7], y: [[0]] }, options);
  expect(await failureOf(training)).toEqual({
    op: 'gather',
    layer: '0',
    line: expect.stringMatching(/^const training =/),
  });
});

class Root extends nn.Module {
  forward(x) {
    const checked = x.checkNumerics('x');
    return checked.sqrt().mul(0);
  }
}

test('in a backward pass it names the place of the forward op', async () => {
  const model = nn.sequential({ root: new Root() });
  const slope = gw.grad((x) => model.call(x));
  const origin = {
    op: 'the gradient of checkNumerics',
    layer: 'root',
    line: "const checked = x.checkNumerics('x');",
  };
  expect(await failureOf(gw.jit(slope)(gw.scalar(0)).data())).toEqual(origin);
  expect(await failureOf(slope(0).data())).toEqual({ ...origin, line: undefined });
});

test.each(Object.entries({ eagerly: (f) => f, 'under jit': gw.jit }))(
  '%s, nanFinder does the same',
  async (_, run) => {
    const model = nn.sequential({
      root: new (class extends nn.Module {
        forward(x) {
          return x.sqrt().mul(0);
        }
      })(),
    });
    const firstIn = async (options, f) => {
      const finder = nanFinder(options);
      try {
        gw.withDevice(finder.name, () => run(f)(gw.scalar(0)));
        return await finder.first();
      } finally {
        finder.dispose();
      }
    };
    const report = await firstIn(
      {},
      gw.grad((x) => model.call(x)),
    );
    expect(originIn(report.message)).toEqual({
      op: 'the gradient of sqrt',
      layer: 'root',
      line: 'return x.sqrt().mul(0);',
    });
    expect(report.layer).toBe('root');

    const overflow = (x) => x.add(100).exp();
    expect(await firstIn({}, overflow)).toBeUndefined();
    expect((await firstIn({ infinity: true }, overflow)).message).toMatch(/^exp gave the first Infinity/);
  },
);

test('a NaN finder takes no stack traces for the ops on other devices', async () => {
  const finder = nanFinder();
  onTestFinished(finder.dispose);
  expect(await failureOf(newModel().call(ids(5)).data())).toEqual({ ...SECOND_TABLE, line: undefined });
});
