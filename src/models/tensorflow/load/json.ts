// Decodes the messages in a TensorFlow.js model, which are in protobuf's JSON form.

import { fromJson, type DescMessage, type JsonValue, type MessageShape } from '@bufbuild/protobuf';
import { base64Encode } from '@bufbuild/protobuf/wire';
import { parsing } from '../../../io/errors.js';
import { isRecord } from '../../../io/weights/entry.js';
import { typeNumber } from '../../../io/weights/tensorflow/data-types.js';
import { FLOAT32_MAX } from '../../../protocol/dtype.js';

const DTYPE_FIELDS = ['type', 'dtype'];
const FLOAT_FIELDS = ['f', 'floatVal'];

/** Rewrites what converters write and the protobuf library would refuse. `field` is the key that holds the value. */
function conforming(value: unknown, field = '', parent = ''): unknown {
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, entry]) => [key, conforming(entry, key, field)]),
    );
  if (Array.isArray(value)) {
    // The first converters wrote bytes as an array of numbers.
    if (field === 'tensorContent' || (field === 's' && parent !== 'list'))
      return base64Encode(Uint8Array.from(value));
    return value.map((item) => conforming(item, field === 'stringVal' ? 's' : field));
  }
  if (typeof value === 'string' && DTYPE_FIELDS.includes(field) && value.startsWith('DT_'))
    return typeNumber(value.replace(/^DT_|_REF$/g, '').toLowerCase());
  // Python writes the largest float32 as 3.4028235e38, which is slightly too large.
  const isTooLarge =
    typeof value === 'number' && FLOAT_FIELDS.includes(field) && Math.abs(value) > FLOAT32_MAX;
  return isTooLarge ? Math.sign(value) * FLOAT32_MAX : value;
}

/** `what` names the message in the error for damaged JSON. */
export const decodeJson = <Schema extends DescMessage>(
  what: string,
  schema: Schema,
  json: unknown,
): MessageShape<Schema> =>
  parsing(what, () => fromJson(schema, conforming(json) as JsonValue, { ignoreUnknownFields: true }));
