// The calls of TensorFlow's master service, each as its request and its response.

import {
  bool,
  int64,
  message,
  optional,
  plain,
  repeated,
  string,
  type Message,
  type Of,
} from '../../io/weights/tensorflow/protobuf.js';
import { GraphDef } from '../../models/tensorflow/export/messages.js';
import { TensorProto } from '../../models/tensorflow/graph-def.js';

type Graph = Of<typeof GraphDef>;

const Nothing = message<object>(() => ({}));

const Device = message<{ name: string }>(() => ({ name: [1, plain(string, '')] }));

const Config = message<{ allowsSoftPlacement: boolean; isolatesState: boolean }>(() => ({
  allowsSoftPlacement: [7, plain(bool, false)],
  isolatesState: [15, plain(bool, false)],
}));

const Named = message<{ name: string; tensor?: TensorProto }>(() => ({
  name: [1, plain(string, '')],
  tensor: [2, optional(TensorProto)],
}));

export const CALLS = {
  ListDevices: [
    Nothing,
    message<Record<'local' | 'remote', Of<typeof Device>[]>>(() => ({
      local: [1, repeated(Device)],
      remote: [2, repeated(Device)],
    })),
  ],
  CreateSession: [
    message<{ graph?: Graph; config?: Of<typeof Config> }>(() => ({
      graph: [1, optional(GraphDef)],
      config: [2, optional(Config)],
    })),
    message<{ session: string; version: number }>(() => ({
      session: [1, plain(string, '')],
      version: [2, plain(int64, 0)],
    })),
  ],
  ExtendSession: [
    message<{ session: string; graph?: Graph; version: number }>(() => ({
      session: [1, plain(string, '')],
      graph: [2, optional(GraphDef)],
      version: [3, plain(int64, 0)],
    })),
    message<{ version: number }>(() => ({ version: [4, plain(int64, 0)] })),
  ],
  RunStep: [
    message<{ session: string; feeds: Of<typeof Named>[]; fetches: string[]; targets: string[] }>(() => ({
      session: [1, plain(string, '')],
      feeds: [2, repeated(Named)],
      fetches: [3, repeated(string)],
      targets: [4, repeated(string)],
    })),
    message<{ results: Of<typeof Named>[] }>(() => ({ results: [1, repeated(Named)] })),
  ],
  CloseSession: [message<{ session: string }>(() => ({ session: [1, plain(string, '')] })), Nothing],
} as const satisfies Record<string, readonly [Message<unknown>, Message<unknown>]>;
