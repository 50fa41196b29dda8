// The small GPT on gradwire/nn. Its parameters are in the order of workloads/gpt.ts.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import type { HostArray } from '../workloads/data.js';
import { GPT } from '../workloads/gpt.js';
import { LEARNING_RATE } from '../workloads/rows.js';
import type { Outputs, Trial, Workload } from './engine.js';

const { layers, width, heads, tokens, vocabulary } = GPT;

class Block extends nn.Module<gw.Tensor, gw.Tensor, nn.AttentionCallOptions> {
  readonly norm = nn.layerNorm(width);
  readonly attention = nn.multiHeadAttention(width, heads, { causal: true, useBias: false });
  readonly network = nn.sequential([
    nn.layerNorm(width),
    nn.dense(width, 4 * width, { activation: (x) => x.gelu({ approximate: true }) }),
    nn.dense(4 * width, width),
  ]);

  protected forward(x: gw.Tensor, options: nn.AttentionCallOptions): gw.Tensor {
    const mixed = x.add(this.attention.call(this.norm.call(x), options));
    return mixed.add(this.network.call(mixed));
  }
}

type GptOptions = nn.CallOptions & { readonly caches?: nn.KeyValueCache[] };

class Gpt extends nn.Module<gw.Tensor, gw.Tensor, GptOptions> {
  readonly ofToken = nn.embedding(vocabulary, width);
  readonly ofPosition = nn.embedding(tokens, width);
  readonly blocks = Array.from({ length: layers }, () => new Block());
  readonly head = nn.sequential([nn.layerNorm(width), nn.dense(width, vocabulary)]);

  protected forward(ids: gw.Tensor, { caches }: GptOptions): gw.Tensor {
    const positions = this.ofPosition.embeddings.slice([caches?.[0].length ?? 0], [ids.shape[1]]);
    const x = this.ofToken.call(ids).add(positions);
    return this.head.call(this.blocks.reduce((y, block, i) => block.call(y, { cache: caches?.[i] }), x));
  }
}

const idsOf = ({ data, shape }: HostArray): gw.Tensor => gw.tensor(data, shape, 'int32');

function gptOf(weights: HostArray[]): [Gpt, gw.Variable[]] {
  const model = new Gpt();
  const variables = Object.values(model.parameters());
  gw.tidy(() =>
    variables.forEach((variable, i) => variable.assign(gw.tensor(weights[i].data, weights[i].shape))),
  );
  return [model, variables];
}

export const gptTraining: Workload = ([examples, labels, ...weights]) => {
  const [model, variables] = gptOf(weights);
  const batch = [idsOf(examples), idsOf({ ...labels, shape: examples.shape })] as const;
  const optimizer = nn.sgd({ learningRate: LEARNING_RATE });
  const step = gw.jit((x: gw.Tensor, y: gw.Tensor) =>
    optimizer.minimize(() => nn.losses.crossEntropy(y, model.call(x)), variables),
  );
  return {
    step(): Promise<Outputs> {
      const loss = step(...batch);
      return Promise.all([loss, ...variables].map((each) => each.data())).finally(() => loss.dispose());
    },
    dispose: (): void => void [step, optimizer, model, ...batch].forEach((each) => each.dispose()),
  };
};

/** `afterToken` lets a measurement look between two tokens. */
export function gptDecoding(
  [prompt, ...weights]: HostArray[],
  afterToken?: (count: number) => Promise<void>,
): Trial {
  const [[model], first] = [gptOf(weights), idsOf(prompt)];
  const caches = model.blocks.map(({ attention }) => attention.newCache(1, tokens));
  const next = gw.jit((token: gw.Tensor) => model.call(token, { caches }).argMax(-1));
  return {
    async step(): Promise<Outputs> {
      for (const cache of caches) cache.reset();
      const decoded: gw.Tensor[] = [];
      while (decoded.length < GPT.decoded) {
        decoded.push(next(decoded.at(-1) ?? first));
        if (afterToken) await afterToken(decoded.length);
      }
      const all = gw.concat(decoded, 1);
      return [await all.data().finally(() => gw.dispose([all, decoded]))];
    },
    dispose: (): void => void [next, model, first, ...caches].forEach((each) => each.dispose()),
  };
}
