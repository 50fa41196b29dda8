// Maps field numbers to names over the library's wire reader and writer, so that a message is a short table.

import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

/** How one value goes on the wire. */
export interface Type<T> {
  readonly wire: WireType;
  read(reader: BinaryReader, depth: number): T;
  write(writer: BinaryWriter, value: Draft<T>): void;
}

/** How a field gathers its values. */
interface Field<T> {
  readonly absent: () => T;
  read(reader: BinaryReader, wire: WireType, before: T, depth: number): T;
  write(writer: BinaryWriter, number: number, value: Draft<T>): void;
}

/** A message to be written, in which any field may be left out. */
export type Draft<T> = T extends Uint8Array | string | number | boolean | undefined
  ? T
  : T extends ReadonlyMap<string, infer Value>
    ? ReadonlyMap<string, Draft<Value>>
    : T extends readonly (infer Item)[]
      ? readonly Draft<Item>[]
      : { readonly [Key in keyof T]?: Draft<T[Key]> };

/** The limit of the reference parser. */
const DEEPEST = 100;

const { Varint, Bit32, Bit64, LengthDelimited } = WireType;

function scalar<T>(wire: WireType, name: keyof BinaryReader & keyof BinaryWriter): Type<T> {
  return {
    wire,
    read: (reader) => (reader[name] as () => T)(),
    write: (writer, value) => void (writer[name] as (value: unknown) => unknown)(value),
  };
}

export const int32 = scalar<number>(Varint, 'int32');
export const uint32 = scalar<number>(Varint, 'uint32');
export const bool = scalar<boolean>(Varint, 'bool');
export const fixed32 = scalar<number>(Bit32, 'fixed32');
export const float = scalar<number>(Bit32, 'float');
export const double = scalar<number>(Bit64, 'double');
export const string = scalar<string>(LengthDelimited, 'string');
/** A view of the message's own bytes. */
export const bytes = scalar<Uint8Array>(LengthDelimited, 'bytes');
/** Rounded past 2 ** 53, where no size or int32 lies. */
export const int64: Type<number> = { ...scalar(Varint, 'int64'), read: (reader) => Number(reader.int64()) };
export const uint64: Type<number> = {
  ...scalar(Varint, 'uint64'),
  read: (reader) => Number(reader.uint64()),
};

function readOne<T>(type: Type<T>, reader: BinaryReader, wire: WireType, depth: number): T {
  if (wire !== type.wire) throw new Error('a field has the wrong wire type');
  return type.read(reader, depth);
}

/** A single field that is `undefined` when absent, as a message or a member of a oneof is. */
export const optional = <T>(type: Type<T>): Field<T | undefined> => ({
  absent: () => undefined,
  read: (reader, wire, _, depth) => readOne(type, reader, wire, depth),
  write: (writer, number, value) => type.write(writer.tag(number, type.wire), value as Draft<T>),
});

/** A single field with proto3's default, which is not written. */
export const plain = <T>(type: Type<T>, zero: NoInfer<T>): Field<T> => ({
  absent: () => zero,
  read: (reader, wire, _, depth) => readOne(type, reader, wire, depth),
  write: (writer, number, value) => value !== zero && type.write(writer.tag(number, type.wire), value),
});

/** Numbers are read packed or not, and written packed. */
export const repeated = <T>(type: Type<T>): Field<T[]> => ({
  absent: () => [],
  read(reader, wire, list, depth) {
    if (wire !== LengthDelimited || type.wire === wire) list.push(readOne(type, reader, wire, depth));
    else
      for (const run = new BinaryReader(reader.bytes()); run.pos < run.len;) list.push(type.read(run, depth));
    return list;
  },
  write(writer, number, list) {
    if (type.wire === LengthDelimited)
      for (const item of list) type.write(writer.tag(number, type.wire), item);
    else if (list.length > 0) {
      writer.tag(number, LengthDelimited).fork();
      for (const item of list) type.write(writer, item);
      writer.join();
    }
  },
});

export function map<T>(type: Type<T>): Field<Map<string, T>> {
  const pair = message<{ key: string; value: T | undefined }>(() => ({
    key: [1, plain(string, '')],
    value: [2, optional(type)],
  }));
  return {
    absent: () => new Map(),
    read(reader, wire, entries, depth) {
      const { key, value } = readOne(pair, reader, wire, depth);
      // Zeros on the wire are the default of every type.
      return entries.set(key, value ?? type.read(new BinaryReader(new Uint8Array(8)), depth));
    },
    write(writer, number, entries) {
      for (const [key, value] of entries) pair.write(writer.tag(number, LengthDelimited), { key, value });
    },
  };
}

export interface Message<T> extends Type<T> {
  /** Skips the fields that the table lacks. Damage throws a plain `Error`, for the caller to name the file. */
  decode(encoded: Uint8Array): T;
  encode(value: Draft<T>): Uint8Array<ArrayBuffer>;
}

export type Of<M> = M extends Message<infer T> ? T : never;

/** The table is a function so that messages can hold each other. */
export function message<T>(
  table: () => { [Key in keyof T]-?: readonly [number, Field<T[Key]>] },
): Message<T> {
  let fields: Map<number, readonly [string, Field<unknown>]> | undefined;
  const fieldsByNumber = (): NonNullable<typeof fields> =>
    (fields ??= new Map(
      Object.entries<readonly [number, Field<unknown>]>(table() as never).map(([name, [number, field]]) => [
        number,
        [name, field],
      ]),
    ));

  const decode = (encoded: Uint8Array, depth = 0): T => {
    if (depth > DEEPEST) throw new Error(`messages are nested more than ${DEEPEST} deep`);
    const value: Record<string, unknown> = {};
    for (const [name, field] of fieldsByNumber().values()) value[name] = field.absent();
    for (const reader = new BinaryReader(encoded); reader.pos < reader.len;) {
      const [number, wire] = reader.tag();
      const known = fieldsByNumber().get(number);
      if (known) value[known[0]] = known[1].read(reader, wire, value[known[0]], depth + 1);
      else reader.skip(wire, number);
    }
    return value as T;
  };
  const writeFields = (writer: BinaryWriter, value: Draft<T>): BinaryWriter => {
    for (const [number, [name, field]] of fieldsByNumber()) {
      const given = (value as Record<string, never>)[name];
      if (given !== undefined) field.write(writer, number, given);
    }
    return writer;
  };
  return {
    wire: LengthDelimited,
    read: (reader, depth) => decode(reader.bytes(), depth),
    write: (writer, value) => void writeFields(writer.fork(), value).join(),
    decode: (encoded) => decode(encoded),
    encode: (value) => writeFields(new BinaryWriter(), value).finish(),
  };
}
