// Decodes the .pb files of a case: a TensorProto, or the sequence of maps that ZipMap gives.
// It uses nothing of Node's, because the benchmark also runs it in pages.

/** @typedef {ArrayLike<number> | ArrayLike<bigint> | ArrayLike<string>} Elements */
/** @typedef {{ type: string, dims: readonly number[], data: Elements }} TensorValue */
/** @typedef {TensorValue | Map<unknown, number>[]} Value */
/** @typedef {Map<number, (number | Uint8Array)[]>} Fields */

const TENSOR = { dims: 1, type: 2, strings: 6, name: 8, bytes: 9 };
const SEQUENCE = { name: 1, tensors: 3, maps: 6 };
const MAP = { keys: 3, values: 5 };
const LENGTH_DELIMITED = 2;

/** @type {Record<number, [string, new (buffer: ArrayBuffer) => Elements]>} */
const NUMERIC_TYPES = {
  1: ["float32", Float32Array],
  7: ["int64", BigInt64Array],
  9: ["bool", Uint8Array],
  10: ["float16", Uint16Array],
  11: ["float64", Float64Array],
};
const STRING_TYPE = 8;

/**
 * @param {Uint8Array} bytes
 * @returns {[name: string, value: Value]}
 */
export function decodeValue(bytes) {
  const fields = decodeFields(bytes);
  if (fields.has(TENSOR.name)) {
    return [strings(fields, TENSOR.name).join(), decodeTensor(fields)];
  }
  return [strings(fields, SEQUENCE.name).join(), messages(fields, SEQUENCE.maps).map(decodeMap)];
}

/**
 * @param {Fields} fields
 * @returns {TensorValue}
 */
function decodeTensor(fields) {
  const dims = integers(fields, TENSOR.dims);
  const [code = 0] = integers(fields, TENSOR.type);
  if (code === STRING_TYPE) {
    return { type: "string", dims, data: strings(fields, TENSOR.strings) };
  }
  if (!NUMERIC_TYPES[code]) {
    throw new Error(`Cannot decode a tensor of element type ${code}`);
  }
  const [type, TypedArray] = NUMERIC_TYPES[code];
  const [bytes = []] = byteStrings(fields, TENSOR.bytes);
  return { type, dims, data: new TypedArray(new Uint8Array(bytes).buffer) };
}

/** @param {Fields} fields */
function decodeMap(fields) {
  const values = messages(fields, MAP.values)
    .flatMap((sequence) => messages(sequence, SEQUENCE.tensors))
    .map((scalar) => decodeTensor(scalar).data[0]);
  return new Map(integers(fields, MAP.keys).map((key, index) => [key, Number(values[index])]));
}

/**
 * Splits a protobuf message by field number. These files hold only varints and byte strings.
 * @param {Uint8Array} bytes
 */
function decodeFields(bytes) {
  let offset = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = bytes[offset++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    return value;
  };
  const byteString = () => {
    const length = varint();
    offset += length;
    return bytes.subarray(offset - length, offset);
  };
  /** @type {Fields} */
  const fields = new Map();
  while (offset < bytes.length) {
    const tag = varint();
    const values = fields.get(tag >> 3) ?? [];
    values.push((tag & 7) === LENGTH_DELIMITED ? byteString() : varint());
    fields.set(tag >> 3, values);
  }
  return fields;
}

/** @type {(fields: Fields, field: number) => number[]} */
const integers = (fields, field) => /** @type {number[]} */ (fields.get(field) ?? []);

/** @type {(fields: Fields, field: number) => Uint8Array[]} */
const byteStrings = (fields, field) => /** @type {Uint8Array[]} */ (fields.get(field) ?? []);

/** @type {(fields: Fields, field: number) => string[]} */
const strings = (fields, field) =>
  byteStrings(fields, field).map((bytes) => new TextDecoder().decode(bytes));

/** @type {(fields: Fields, field: number) => Fields[]} */
const messages = (fields, field) => byteStrings(fields, field).map(decodeFields);
