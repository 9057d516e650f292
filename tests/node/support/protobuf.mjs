// Just enough of the protobuf wire format to write models. It runs in browsers too.

/** @param {readonly ArrayLike<number>[]} pieces */
export function concat(pieces) {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** @param {number | bigint} value */
function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) {
    bytes.push(Number(rest & 127n) | 128);
  }
  return [...bytes, Number(rest)];
}

/**
 * @param {number} field
 * @param {number | bigint} value
 */
export function integerField(field, value) {
  return concat([varint(field * 8), varint(value)]);
}

/**
 * @param {number} field
 * @param {number} value
 */
export function floatField(field, value) {
  return concat([varint(field * 8 + 5), new Uint8Array(Float32Array.of(value).buffer)]);
}

/**
 * A string, some bytes, or a message made of the given fields.
 * @param {number} field
 * @param {string | Uint8Array | readonly Uint8Array[]} content
 */
export function bytesField(field, content) {
  const bytes =
    typeof content === "string" ? new TextEncoder().encode(content) : concat([content].flat());
  return concat([varint(field * 8 + 2), varint(bytes.length), bytes]);
}
