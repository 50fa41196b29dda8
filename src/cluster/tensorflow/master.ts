// One session of TensorFlow's master service, over gRPC.

import { fromBinary, type MessageInitShape, type MessageShape } from '@bufbuild/protobuf';
import type { Client, ServiceError } from '@grpc/grpc-js';
import type { Flattened } from '../../core/values.js';
import { encode } from '../../io/weights/tensorflow/messages.js';
import type { Literal } from '../../models/tensorflow/export/block.js';
import { GRAPH_VERSION, tensorOf } from '../../models/tensorflow/export/library.js';
import type { FunctionDef, NodeDef } from '../../models/tensorflow/model_pb.js';
import { TensorReader } from '../../models/tensorflow/tensors.js';
import { errorOf, type Status, type StatusCode } from '../../protocol/status.js';
import { loadPeer } from '../peers.js';
import { MasterService } from './master_pb.js';

type Methods = typeof MasterService.method;
type Request<Name extends keyof Methods> = MessageInitShape<Methods[Name]['input']>;
type Response<Name extends keyof Methods> = MessageShape<Methods[Name]['output']>;

/** What is added to the session's graph. */
export interface Extension {
  readonly nodes: NodeDef[];
  readonly functions?: FunctionDef[];
}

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
  // A shared connection could still be waiting to retry after an earlier failure.
  'grpc.use_local_subchannel_pool': 1,
};

/** TensorFlow says ABORTED of a task that has restarted. After any of these, nobody knows what a step has changed. */
const LOSSES = new Set(['UNAVAILABLE', 'ABORTED', 'DEADLINE_EXCEEDED', 'CANCELLED']);

/** The end of a message, which describes gRPC's calls inside TensorFlow. */
const DEBUG_TEXT = /\s*Additional GRPC error information[^]*/;

export class Master {
  /** Set once no more calls can be made, to say why. */
  ending?: Status;

  readonly #grpc = loadPeer<typeof import('@grpc/grpc-js')>('@grpc/grpc-js');
  readonly #client: Client;
  readonly #address: string;
  readonly #timeout: number;
  #session = '';
  #version = 0n;

  constructor(address: string, timeout: number) {
    [this.#address, this.#timeout] = [address, timeout];
    this.#client = new this.#grpc.Client(address, this.#grpc.credentials.createInsecure(), CHANNEL);
  }

  /** Waits until every task is up, and gives the names of their devices. */
  async open(): Promise<string[]> {
    const { localDevice, remoteDevice } = await this.#call('listDevices', {});
    const { sessionHandle, graphVersion } = await this.#call('createSession', {
      graphDef: { node: [{ name: 'start', op: 'NoOp' }], versions: GRAPH_VERSION },
      config: { allowSoftPlacement: true, isolateSessionState: true },
    });
    [this.#session, this.#version] = [sessionHandle, graphVersion];
    return [...localDevice, ...remoteDevice].map(({ name }) => name);
  }

  async extend({ nodes, functions }: Extension): Promise<void> {
    const { newGraphVersion } = await this.#call('extendSession', {
      sessionHandle: this.#session,
      graphDef: { node: nodes, library: { function: functions }, versions: GRAPH_VERSION },
      currentGraphVersion: this.#version,
    });
    this.#version = newGraphVersion;
  }

  async run({ feeds, fetches = [], targets = [] }: Step): Promise<Flattened[]> {
    const response = await this.#call('runStep', {
      sessionHandle: this.#session,
      feed: Array.from(feeds ?? [], ([name, literal]) => ({ name, tensor: tensorOf(literal) })),
      fetch: [...fetches],
      target: [...targets],
    });
    const byName = new Map(response.tensor.map(({ name, tensor }) => [name, tensor!]));
    return fetches.map((name) => new TensorReader().read(byName.get(name)!));
  }

  /** Frees the session's variables on the tasks that are still there. */
  async close(): Promise<void> {
    this.ending = { code: 'FAILED_PRECONDITION', message: 'the cluster was disposed' };
    if (this.#session) await this.#send('closeSession', { sessionHandle: this.#session }).catch(() => {});
    this.#client.close();
  }

  async #call<Name extends keyof Methods>(method: Name, request: Request<Name>): Promise<Response<Name>> {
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

  #send(method: keyof Methods, request: object): Promise<unknown> {
    const { name, input, output } = MasterService.method[method];
    return new Promise((resolve, reject) =>
      this.#client.makeUnaryRequest(
        `/${MasterService.typeName}/${name}`,
        (value: object) => Buffer.from(encode(input, value).buffer),
        (bytes) => fromBinary(output, bytes),
        request,
        new this.#grpc.Metadata({ waitForReady: !this.#session }),
        { deadline: Date.now() + this.#timeout },
        (error, response) => (error ? reject(error) : resolve(response)),
      ),
    );
  }
}
