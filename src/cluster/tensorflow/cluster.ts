// A TensorFlow cluster in Node.

import { tensorLeaves } from '../../autodiff/tape.js';
import { context } from '../../core/dispatch.js';
import { checking, checkingAsync } from '../../core/naming-errors.js';
import { upload } from '../../core/operands.js';
import { scoped } from '../../core/scope.js';
import { tracing } from '../../core/tracing.js';
import type { Flattened } from '../../core/values.js';
import { Variable } from '../../core/variable.js';
import { oneOf, optionsOf } from '../../protocol/arguments.js';
import type { TaskName } from '../../protocol/devices.js';
import { errorOf, GradwireError, invalid, show } from '../../protocol/status.js';
import { TraceCache } from '../../trace/jit.js';
import type { Nesting } from '../../trace/nesting.js';
import { isInput } from '../../trace/traced-function.js';
import { timeoutOf } from '../timeouts.js';
import type { Cluster, ClusterOptions } from './api.js';
import { Master } from './master.js';
import { Session } from './session.js';
import { tasksOf } from './tasks.js';

function addressOf(given: unknown): string {
  const address = typeof given === 'string' ? given.trim().replace(/^grpc:\/\//, '') : '';
  if (/^([\w.-]+|\[[\da-f:]+\]):\d+$/i.test(address) && URL.canParse(`http://${address}`)) return address;
  throw invalid(`the address must be like "localhost:2222", not ${show(given)}`);
}

function variablesOf(given: unknown): Variable[] {
  return tensorLeaves('the variables', given).map((leaf) => {
    if (leaf instanceof Variable) return leaf;
    throw invalid(`only a variable can be placed, not a ${leaf.toString()}. Move a tensor with to`);
  });
}

function resultOf(nesting: Nesting, values: Flattened[]): unknown {
  return nesting.with(nesting.leaves.map((leaf) => (isInput(leaf) ? upload(values.shift()!) : leaf)));
}

function clusterOf(master: Master, tasks: ReadonlyMap<TaskName, string>): Cluster {
  const session = new Session(master, tasks);
  const caches: TraceCache[] = [];
  let closed: Promise<void> | undefined;
  const checkOpen = (): void => {
    if (closed) throw new GradwireError('FAILED_PRECONDITION', 'the cluster was disposed');
    if (master.ending) throw errorOf(master.ending);
  };

  function jit<Args extends unknown[], Result>(
    f: (...args: Args) => Result,
  ): (...args: unknown[]) => Promise<Result> {
    const cache = checking('jit', () => new TraceCache(f, { maxTraces: Number.MAX_SAFE_INTEGER }));
    caches.push(cache);
    return async function (this: unknown, ...args) {
      checking(cache.name, () => {
        checkOpen();
        if (tracing.current || context.recorders.length > 0)
          throw new GradwireError(
            'FAILED_PRECONDITION',
            'no tape or trace can follow it to the cluster. Move that into the function',
          );
      });
      let [results, values]: [Nesting?, Promise<Flattened[]>?] = [];
      scoped(() => {
        const [traced, inputs] = cache.traceFor(this, args);
        [results, values] = [
          traced.results,
          checking(cache.name, () => session.run(cache.name, traced, inputs)),
        ];
      });
      return resultOf(results!, await checkingAsync(cache.name, () => values!)) as Result;
    };
  }

  const names = Object.freeze([...tasks.keys()]);
  return {
    tasks: names,
    jit,
    place: (variables, task) =>
      checking('place', () =>
        session.place(variablesOf(variables), oneOf('the task', String(task).toLowerCase(), names)),
      ),
    fetch: () => checkingAsync('fetch', async () => (checkOpen(), session.fetch())),
    dispose() {
      for (const cache of caches.splice(0)) cache.dispose();
      return (closed ??= session.close());
    },
  };
}

export function connectCluster(address: string, options?: ClusterOptions | null): Promise<Cluster> {
  return checkingAsync('connectCluster', async () => {
    const { timeout = 60_000 } = optionsOf(options, ['timeout']);
    const master = new Master(addressOf(address), timeoutOf(timeout));
    try {
      return clusterOf(master, tasksOf(await master.open()));
    } catch (error) {
      await master.close();
      throw error;
    }
  });
}
