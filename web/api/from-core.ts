// Puts the core's values and ports in the form that users see.
import { Tensor } from "onnxruntime-common";
import { type ElementType, typesByCode } from "../engine/element-types.ts";
import { type CoreTensor, type CoreValue, Kind, type Port } from "../engine/engine.ts";
import type { InferenceSession, Value } from "../weft.js";
import { isFourBit, packNibbles } from "./nibbles.ts";

export function fromCoreValue(value: CoreValue): Value {
  switch (value?.kind) {
    case undefined:
      return null;
    case Kind.tensor:
      return fromCoreTensor(value);
    case Kind.sequence:
      return value.items.map(fromCoreValue);
    case Kind.map: {
      const [keys, values] = (value.items as [CoreTensor, CoreTensor]).map(fromCoreTensor);
      const entries = Array.from<string | number | bigint>(keys?.data ?? []);
      return new Map(entries.map((key, i) => [key, values?.data[i] as number]));
    }
  }
}

/** The constructor turns the bits of float16 into a Float16Array where the host has one. */
function fromCoreTensor({ type: code, dims, data }: CoreTensor): Tensor {
  const type = typesByCode.get(code) as ElementType;
  const elements = isFourBit(type) ? packNibbles(data as Uint8Array) : data;
  return new Tensor(type.name, elements as Tensor.DataType, dims);
}

export function describePort({
  name,
  kind,
  typeName,
  shape,
}: Port): InferenceSession.ValueMetadata {
  return kind === Kind.tensor
    ? { name, isTensor: true, type: typeName as Tensor.Type, shape: [...shape] }
    : { name, isTensor: false };
}
