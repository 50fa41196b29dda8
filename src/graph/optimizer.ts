// Lets users add a pass of their own to the optimizer of every jitted function and session.

import { tensorsOf } from '../core/dispatch.js';
import { deviceNameOf } from '../core/engine-options.js';
import { checking } from '../core/naming-errors.js';
import { onDevice } from '../core/placement.js';
import { optionsOf } from '../protocol/arguments.js';
import type { DeviceName } from '../protocol/devices.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Body } from '../trace/graph.js';
import { passesOf, plugins, type PassOptions, type Plugin } from '../trace/optimizers.js';
import type { Passes, PassName } from '../trace/passes.js';
import { Trace } from '../trace/trace.js';
import { evaluate } from './evaluate.js';
import { functionOf } from './from-trace.js';
import { FACTORY, Graph } from './graph.js';
import { describe, type Output } from './node.js';
import { checkSpecs } from './partial-shape.js';

export interface OptimizerItem {
  /** The primitives of one trace, after the built-in passes. Every shape is known. */
  readonly graph: Graph;
  /** Its arguments, captured tensors and variables. The result must have nodes of these names. */
  readonly feeds: readonly Output[];
  /** Its results, then the next values of its variables. The result must have nodes of these names too. */
  readonly fetches: readonly Output[];
  /** The built-in passes that are on. They run again on the result. */
  readonly passes: Readonly<Record<PassName, boolean>>;
}

export interface GraphOptimizer {
  readonly device: DeviceName;
  /** Gives a graph that computes the same fetches, usually by `graph.rewrite`, or nothing to keep the one it was given. */
  readonly optimize: (item: OptimizerItem) => Graph | undefined | void;
  /** The built-in passes that it switches off. */
  readonly passes?: PassOptions;
}

/** Turns the optimizer's result back into a body. It does so by tracing the graph, which checks every node. */
function bodyFrom(graph: Graph, item: OptimizerItem, body: Body): Body {
  if (!(graph instanceof Graph)) throw invalid(`it must give a Graph, not ${show(graph)}`);
  const [feeds, fetches] = [item.feeds, item.fetches].map((own) => own.map(({ name }) => graph.output(name)));
  checkSpecs('feed', feeds, item.feeds);
  const fed = new Set(feeds.map(({ node }) => node));
  const program = { feeds, nodes: graph.nodes.filter((node) => !fed.has(node)), fetches };
  const odd = program.nodes.find(
    ({ prepared, stream }) => prepared.usesVariables || stream + (prepared.draws ?? 0) > body.draws,
  );
  if (odd) throw invalid(`it must add no stateful node, but added ${describe(odd)}`);

  const { device } = (body.inputs[0]?.node ?? body.nodes[0]).placing;
  const trace = new Trace({ name: 'the optimizer', mayCreateVariables: false, passes: item.passes });
  try {
    const [outputs, nodes] = onDevice(device, () =>
      trace.run(() => {
        const inputs = tensorsOf(
          body.inputs.map(({ dtype, shape }) => trace.parameter({ dtype, shape }, device!)),
        );
        return evaluate(program, inputs, { call: 0 }).map(({ handle }) => trace.outputOf(handle));
      }),
    );
    checkSpecs('fetch', outputs, body.outputs);
    if (trace.captures.size > 0) throw invalid('its constants must be plain values, not tensors');
    return { ...body, inputs: trace.parameters, nodes, outputs };
  } finally {
    trace.close();
    trace.release();
  }
}

/** Adds a pass for the traces that run on one device, which can have one. It gives a function that removes it. */
export function registerOptimizer(optimizer: GraphOptimizer): () => void {
  return checking('registerOptimizer', () => {
    const { device: given, optimize, passes } = optionsOf(optimizer, ['device', 'optimize', 'passes']);
    if (!given || typeof optimize !== 'function')
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `it needs ${given ? 'an optimize function' : 'a device'}`,
      );
    const device = deviceNameOf(given);
    if (plugins.has(device))
      throw new GradwireError('ALREADY_EXISTS', `the device ${device} has an optimizer`);

    const plugin: Plugin = {
      passes: passesOf(passes),
      optimize(body: Body, active: Passes): Body {
        if (body.nodes.length === 0) return body;
        const { graph, inputs: feeds, outputs: fetches } = functionOf(FACTORY, 'the trace', body);
        const item = { graph, feeds, fetches, passes: Object.freeze({ ...active }) };
        const result = optimize(item);
        return result == null
          ? body
          : checking(`the optimizer of ${device}`, () => bodyFrom(result, item, body));
      },
    };
    plugins.set(device, plugin);
    return () => void (plugins.get(device) === plugin && plugins.delete(device));
  });
}
