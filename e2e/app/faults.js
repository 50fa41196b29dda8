// Faults that are caused for real, in a page or in Node. Each case gives what it saw as plain data.

/** Runs in the engine's worker before its script, and obeys the word that `harm` sends. */
export const PRELUDE = `{
  const devices = [];
  const spy = () => {
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = function (options) {
      return requestDevice.call(this, options).then((device) => (devices.push(device), device));
    };
  };
  // In Node, WebGPU's classes come with Dawn.
  if (globalThis.GPUAdapter) spy();
  else Object.defineProperty(globalThis, 'dawn', { set(gpu) { this.keptDawn = gpu; spy(); } });
  const harms = {
    lose: () => devices.at(-1).destroy(),
    crash: () => setTimeout(() => { throw new Error('a bug'); }),
    exit: () => (globalThis.process ? process.exit(3) : close()),
  };
  new BroadcastChannel('harm').onmessage = ({ data }) => harms[data]();
}`;

const outcomeOf = (promise) =>
  promise.then(
    (value) => (ArrayBuffer.isView(value) ? [...value] : value),
    ({ code, message }) => `${code} ${message}`,
  );

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `start` starts the engine with these options, and `terminate` ends its worker from outside. */
export function faultsOf({ gw, nn, start, terminate }) {
  function harm(how) {
    if (how === 'terminate') return terminate();
    const channel = new BroadcastChannel('harm');
    channel.postMessage(how);
    channel.close();
  }

  const endless = () =>
    gw.whileLoop(
      (x) => x.greater(-1),
      (x) => x.add(1),
      gw.scalar(0),
    );

  async function train(how, harmedAt) {
    gw.setSeed(3);
    const model = nn.sequential([nn.dense(2, 4, { activation: 'relu' }), nn.dropout(0.2), nn.dense(4, 1)]);
    const [x, weights] = [gw.randomNormal([40, 2]), gw.tensor([[0.5]]).exp()];
    const optimizer = nn.adam({ learningRate: 0.02 });
    const resumes = [];
    const reports = await nn.fit(
      model,
      { x, y: x.sum(1, true) },
      {
        loss: (y, outputs) => outputs.sub(y).square().mul(weights),
        ...{ optimizer, epochs: 4, batchSize: 8, earlyStopping: true, validation: { x: [[1, 2]], y: [[3]] } },
        checkpointEvery: how === 'terminate' ? undefined : 0,
        onEpoch: () => (optimizer.learningRate *= 0.5),
        onResume: ({ error }) => resumes.push(error.code),
        async onStep({ epoch, step }) {
          if (`${epoch}.${step}` !== harmedAt[0]) return;
          harmedAt.shift();
          await new Promise((resolve) => {
            const stop = gw.onLost(() => resolve(stop()));
            harm(how);
          });
        },
      },
    );
    return { resumes, learned: { reports, outputs: [...(await model.call(x).data())] } };
  }

  return {
    async loss(device, how) {
      await start({ device, memoryBudget: 2 ** 26 });
      const events = [];
      const stop = gw.onLost(({ code }) => events.push(code));
      const old = gw.variable([1, 2]);
      await old.data();
      const pending = [endless().data(), old.data(), gw.sync(), gw.stats()].map(outcomeOf);
      await pause(200);
      harm(how);
      const rejections = await Promise.all(pending);
      const again = [await outcomeOf(gw.mul([1, 2], 3).data()), (await gw.init()).device];
      const budget = await outcomeOf(gw.ones([2 ** 25]).data());
      stop();
      return { rejections, events, again, budget, old: await outcomeOf(old.data()) };
    },

    async resumption(device, how) {
      await start({ device });
      const [unbroken, broken] = [await train(how, []), await train(how, ['1.2', '3.0'])];
      return { resumes: broken.resumes, learned: broken.learned, expected: unbroken.learned };
    },

    async lateFailures(device) {
      await start({ device, memoryBudget: 10 * 2 ** 20 });
      const broken = gw.defineOp({
        name: 'broken',
        inputs: ['x'],
        output: ([x]) => x,
        wgsl: 'fn compute(index: i32) -> f32 { return y; }',
      });
      const [x, w] = [gw.tensor([1, 2]), gw.variable([5, 6])];
      const causes = {
        memory: () => gw.randomNormal([2 ** 23]).slice(0, 2),
        shader: () => broken(x),
        numerics: () => x.div(0).checkNumerics('x'),
        index: () => x.gather([0, 2]),
      };
      const seen = {};
      for (const [name, cause] of Object.entries(causes)) {
        const [bad, good] = [cause(), x.mul(2)];
        const reads = [bad.add(good).add(good).data(), good.data()];
        w.assignSub(cause());
        seen[name] = await Promise.all([...reads, w.data(), gw.sync()].map(outcomeOf));
      }
      return seen;
    },

    async updateWithoutRoom(device) {
      await start({ device, memoryBudget: 7 * 2 ** 20 });
      const w = gw.variable(gw.ones([2 ** 20]));
      const eager = () => w.assignAdd(1);
      const seen = [];
      for (const update of [eager, gw.jit(eager)]) {
        // While its old value is wanted, the variable cannot be updated in place.
        const old = w.reshape([-1, 2]);
        update();
        seen.push(await outcomeOf(gw.sync()), await w.max().item());
        old.dispose();
        update();
        seen.push(await w.min().item());
      }
      return seen;
    },

    async limits(device) {
      const { maxTensorBytes } = await start({ device, limits: 'default', memoryBudget: 2 ** 24 });
      const refusals = [];
      for (const size of [2 ** 30, 2 ** 23]) refusals.push(await outcomeOf(gw.randomUniform([size]).data()));
      const refused = await gw.stats();
      let x = gw.ones([2 ** 19]);
      for (let turn = 0; turn < 300; turn++) {
        const last = x;
        x = gw.tidy(() => gw.concat(last.split(2).reverse()));
        last.dispose();
      }
      return {
        maxTensorBytes,
        refusals,
        peakBefore: refused.peakDeviceBytes,
        afterLoop: await outcomeOf(x.sum().item()),
      };
    },

    async abort(device) {
      await start({ device });
      const [controller, x] = [new AbortController(), gw.eye(256)];
      await x.matMul(x).data();
      const before = await gw.stats();
      const products = gw.withSignal(controller.signal, () =>
        Array.from({ length: 5000 }, () => x.matMul(x)),
      );
      const reading = outcomeOf(gw.read(() => x.sum(), { signal: controller.signal }));
      await pause(100);
      controller.abort();
      const outcomes = [
        await reading,
        await outcomeOf(products.at(-1).data()),
        await outcomeOf(x.sum().item()),
      ];
      const after = await gw.stats();
      return {
        outcomes,
        ran: after.dispatches - before.dispatches,
        bytesEach: 256 * 256 * 4,
        held: after.deviceBytes - before.deviceBytes,
      };
    },
  };
}
