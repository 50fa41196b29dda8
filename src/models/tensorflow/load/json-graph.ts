// A GraphDef in protobuf's JSON spelling: enums by name, 64-bit integers as text, and bytes as base64.

import { damaged, parsing } from '../../../io/errors.js';
import type { TensorShape } from '../../../io/weights/tensorflow/tensors.js';
import { show } from '../../../protocol/status.js';
import type {
  ArgDef,
  AttrValue,
  FunctionDef,
  FunctionReference,
  GraphDef,
  NodeDef,
  TensorInfo,
  TensorProto,
} from '../graph-def.js';
import { TYPE_NAMES } from './attributes.js';

type Read<T> = (value: unknown) => T;

function wrong(wanted: string, value: unknown): never {
  throw damaged(`its graph has ${show(value)} where ${wanted} belongs`);
}

export const fields: Read<Readonly<Record<string, unknown>>> = (value) =>
  typeof (value ?? {}) === 'object' && !Array.isArray(value)
    ? ((value ?? {}) as never)
    : wrong('an object', value);

const listOf = <T>(value: unknown, read: Read<T>): T[] =>
  Array.isArray((value ??= [])) ? (value as unknown[]).map((each) => read(each)) : wrong('an array', value);

export const mapOf = <T>(value: unknown, read: Read<T>): Map<string, T> =>
  new Map(Object.entries(fields(value)).map(([key, each]) => [key, read(each)]));

const optional = <T>(value: unknown, read: Read<T>): T | undefined =>
  value == null ? undefined : read(value);

const text: Read<string> = (value) =>
  typeof (value ??= '') === 'string' ? (value as string) : wrong('a string', value);

const number: Read<number> = (value) =>
  typeof (value ??= 0) === 'number' || typeof value === 'string' ? Number(value) : wrong('a number', value);

/** The first converters wrote an array of bytes. */
const bytes: Read<Uint8Array> = (value) =>
  Array.isArray(value)
    ? Uint8Array.from(value, number)
    : Uint8Array.from(
        parsing('a string of its graph', () => atob(text(value))),
        (character) => character.charCodeAt(0),
      );

const type: Read<number> = (value) =>
  typeof value === 'string'
    ? Math.max(TYPE_NAMES.indexOf(value.replace(/^DT_|_REF$/g, '').toLowerCase()), 0)
    : number(value);

function shape(value: unknown): TensorShape {
  const { dim, unknownRank } = fields(value);
  return {
    dim: listOf(dim, (each) => ({ size: number(fields(each).size) })),
    unknownRank: Boolean(unknownRank),
  };
}

function tensor(value: unknown): TensorProto {
  const given = fields(value);
  const numbers = (name: string): number[] => listOf(given[`${name}Val`], number);
  return {
    dtype: type(given.dtype),
    shape: shape(given.tensorShape),
    content: optional(given.tensorContent, bytes),
    floats: numbers('float'),
    doubles: numbers('double'),
    ints: numbers('int'),
    int64s: numbers('int64'),
    halves: numbers('half'),
    uint32s: numbers('uint32'),
    uint64s: numbers('uint64'),
    bools: listOf(given.boolVal, Boolean),
    strings: [],
  };
}

const func: Read<FunctionReference> = (value) => ({ name: text(fields(value).name), attr: new Map() });

function attribute(value: unknown): AttrValue {
  const given = fields(value);
  return {
    s: optional(given.s, bytes),
    i: optional(given.i, number),
    f: optional(given.f, number),
    b: optional(given.b, Boolean),
    type: optional(given.type, type),
    shape: optional(given.shape, shape),
    tensor: optional(given.tensor, tensor),
    func: optional(given.func, func),
    list: optional(given.list, (each) => {
      const list = fields(each);
      return {
        s: listOf(list.s, bytes),
        i: listOf(list.i, number),
        f: listOf(list.f, number),
        b: listOf(list.b, Boolean),
        type: listOf(list.type, type),
        shape: listOf(list.shape, shape),
        func: listOf(list.func, func),
      };
    }),
  };
}

function node(value: unknown): NodeDef {
  const { name, op, input, attr } = fields(value);
  return { name: text(name), op: text(op), input: listOf(input, text), attr: mapOf(attr, attribute) };
}

const arg: Read<ArgDef> = (value) => ({ name: text(fields(value).name), type: type(fields(value).type) });

function functionDef(value: unknown): FunctionDef {
  const { signature, nodeDef, ret, controlRet } = fields(value);
  const { name, inputArg, outputArg, isStateful } = fields(signature);
  return {
    signature: {
      name: text(name),
      inputArg: listOf(inputArg, arg),
      outputArg: listOf(outputArg, arg),
      isStateful: Boolean(isStateful),
    },
    nodeDef: listOf(nodeDef, node),
    ret: mapOf(ret, text),
    controlRet: mapOf(controlRet, text),
  };
}

export function graphFromJson(value: unknown): GraphDef {
  const given = fields(value);
  return {
    node: listOf(given.node, node),
    library: { function: listOf(fields(given.library).function, functionDef) },
    versions: { producer: number(fields(given.versions).producer) },
  };
}

export function tensorInfoFromJson(value: unknown): TensorInfo {
  const { name, dtype, tensorShape } = fields(value);
  return { name: text(name), dtype: type(dtype), shape: optional(tensorShape, shape) };
}
