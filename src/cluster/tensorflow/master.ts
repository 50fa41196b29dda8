// One session of TensorFlow's master service, over gRPC.

import type { Client, ServiceError } from '@grpc/grpc-js';
import type { Flattened } from '../../core/values.js';
import type { Draft, Of } from '../../io/weights/tensorflow/protobuf.js';
import type { Literal } from '../../models/tensorflow/export/block.js';
import { tensorOf } from '../../models/tensorflow/export/library.js';
import { GRAPH_VERSION, type GraphDef } from '../../models/tensorflow/export/messages.js';
import { ConstantReader } from '../../models/tensorflow/load/constants.js';
import { errorOf, type Status, type StatusCode } from '../../protocol/status.js';
import { loadPeer } from '../peers.js';
import { CALLS } from './messages.js';

type Method = keyof typeof CALLS;

export type Graph = Draft<Of<typeof GraphDef>>;

export interface Step {
  readonly feeds?: ReadonlyMap<string, Literal>;
  readonly fetches?: readonly string[];
  readonly targets?: readonly string[];
}

const CHANNEL = {
  'grpc.max_receive_message_length': -1,
  'grpc.enable_http_proxy': 0,
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 1000,
  // A shared one would still be backing off from the failure before.
  'grpc.use_local_subchannel_pool': 1,
};

/** TensorFlow says ABORTED of a task that has restarted. After any of these, nobody knows what a step has changed. */
const LOSSES = new Set(['UNAVAILABLE', 'ABORTED', 'DEADLINE_EXCEEDED', 'CANCELLED']);

/** What follows is the stack of gRPC inside TensorFlow. */
const DEBUG_TEXT = /\s*Additional GRPC error information[^]*/;

export class Master {
  /** Why no call can be made any more, once none can. */
  ending?: Status;

  readonly #grpc = loadPeer<typeof import('@grpc/grpc-js')>('@grpc/grpc-js');
  readonly #client: Client;
  readonly #address: string;
  readonly #timeout: number;
  #session = '';
  #version = 0;

  constructor(address: string, timeout: number) {
    [this.#address, this.#timeout] = [address, timeout];
    this.#client = new this.#grpc.Client(address, this.#grpc.credentials.createInsecure(), CHANNEL);
  }

  /** Waits until every task is up, and gives the names of their devices. */
  async open(): Promise<string[]> {
    const { local, remote } = await this.#call('ListDevices', {});
    const graph = { nodes: [{ name: 'start', op: 'NoOp' }], version: GRAPH_VERSION };
    const config = { allowsSoftPlacement: true, isolatesState: true };
    ({ session: this.#session, version: this.#version } = await this.#call('CreateSession', {
      graph,
      config,
    }));
    return [...local, ...remote].map(({ name }) => name);
  }

  async extend(graph: Graph): Promise<void> {
    const request = {
      session: this.#session,
      graph: { ...graph, version: GRAPH_VERSION },
      version: this.#version,
    };
    this.#version = (await this.#call('ExtendSession', request)).version;
  }

  async run({ feeds, fetches = [], targets }: Step): Promise<Flattened[]> {
    const fed = Array.from(feeds ?? [], ([name, literal]) => ({ name, tensor: tensorOf(literal) }));
    const { results } = await this.#call('RunStep', { session: this.#session, feeds: fed, fetches, targets });
    const byName = new Map(results.map(({ name, tensor }) => [name, tensor!]));
    return fetches.map((name) => new ConstantReader().read(byName.get(name)!));
  }

  /** Frees the session's variables on the tasks that are still there. */
  async close(): Promise<void> {
    this.ending = { code: 'FAILED_PRECONDITION', message: 'the cluster was disposed' };
    if (this.#session) await this.#send('CloseSession', { session: this.#session }).catch(() => {});
    this.#client.close();
  }

  async #call<M extends Method>(
    method: M,
    request: Draft<Of<(typeof CALLS)[M][0]>>,
  ): Promise<Of<(typeof CALLS)[M][1]>> {
    if (this.ending) throw errorOf(this.ending);
    try {
      return (await this.#send(method, request)) as never;
    } catch (error) {
      throw errorOf(this.#statusOf(error as ServiceError));
    }
  }

  #statusOf({ code, details }: ServiceError): Status {
    const [name, message] = [this.#grpc.status[code], details.replace(DEBUG_TEXT, '')];
    if (!LOSSES.has(name)) return { code: name === 'UNKNOWN' ? 'INTERNAL' : (name as StatusCode), message };
    const cause = name === 'DEADLINE_EXCEEDED' ? `a task gave no answer in ${this.#timeout} ms` : message;
    const problem = `the cluster at ${this.#address} ${this.#session ? 'is lost, with its variables' : 'is not up'}`;
    return (this.ending ??= { code: 'UNAVAILABLE', message: `${problem}: ${cause}` });
  }

  #send(method: Method, request: object): Promise<unknown> {
    const [input, output] = CALLS[method];
    return new Promise((resolve, reject) =>
      this.#client.makeUnaryRequest(
        `/tensorflow.MasterService/${method}`,
        (value: object) => Buffer.from(input.encode(value).buffer),
        (bytes) => output.decode(bytes),
        request,
        new this.#grpc.Metadata({ waitForReady: !this.#session }),
        { deadline: Date.now() + this.#timeout },
        (error, response) => (error ? reject(error) : resolve(response)),
      ),
    );
  }
}
