// Every kind of value, into the core and out again.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { runInNewContext } from "node:vm";
import { Tensor as ForeignTensor } from "onnxruntime-common";
import { Tensor } from "weft-onnx";
import { configure, elements, floats, open, places } from "./support/fixtures.mjs";
import { identityModel } from "./support/models.mjs";
import {
  mapType,
  model,
  node,
  optionalType,
  sequenceType,
  tensorType,
  typeNumber,
} from "./support/onnx.mjs";

/** @typedef {import("./support/onnx.mjs").ElementType} ElementType */

const machineLearning = { "": 21, "ai.onnx.ml": 3 };

/**
 * @param {ElementType} from
 * @param {ElementType} to
 */
function castModel(from, to) {
  return model({
    inputs: { x: tensorType(from) },
    outputs: { y: tensorType(to) },
    nodes: [node("Cast", ["x"], ["y"], { to: typeNumber(to) })],
  });
}

/** @param {Tensor | undefined} tensor */
function bitsOf(tensor) {
  assert.ok(tensor && ArrayBuffer.isView(tensor.data));
  const { buffer, byteOffset, length } = tensor.data;
  return [...new Uint16Array(buffer, byteOffset, length)];
}

/** Each type with its data, and the numbers which that data stands for. */
/** @type {[Exclude<ElementType, "bfloat16">, Tensor.DataType, number[]][]} */
const samples = [
  ["float32", Float32Array.of(-1.5, 0, 3), [-1.5, 0, 3]],
  ["float64", Float64Array.of(-0.1, 0, 1e300), [-0.1, 0, 1e300]],
  ["int8", Int8Array.of(-128, 0, 127), [-128, 0, 127]],
  ["uint8", Uint8Array.of(0, 1, 255), [0, 1, 255]],
  ["int16", Int16Array.of(-32768, 0, 32767), [-32768, 0, 32767]],
  ["uint16", Uint16Array.of(0, 1, 65535), [0, 1, 65535]],
  ["int32", Int32Array.of(-(2 ** 31), 0, 7), [-(2 ** 31), 0, 7]],
  ["uint32", Uint32Array.of(0, 1, 2 ** 32 - 1), [0, 1, 2 ** 32 - 1]],
  ["int64", BigInt64Array.of(-(2n ** 62n), 0n, 7n), [-(2 ** 62), 0, 7]],
  ["uint64", BigUint64Array.of(0n, 1n, 2n ** 63n), [0, 1, 2 ** 63]],
  ["bool", Uint8Array.of(1, 0, 1), [1, 0, 1]],
  ["int4", Uint8Array.of(0x78, 0x0f), [-8, 7, -1]],
  ["uint4", Uint8Array.of(0x78, 0x0f), [8, 7, 15]],
];

for (const { place, proxy } of places) {
  describe(place, () => {
    for (const [type, data, numbers] of samples) {
      test(`${type} means the same on both sides`, async (t) => {
        configure(t, { proxy });
        const reader = await open(t, castModel(type, "float64"));
        const writer = await open(t, castModel("float64", type));
        assert.deepEqual(
          elements((await reader.run({ x: new Tensor(type, data, [3]) })).y),
          numbers,
        );
        const { y } = await writer.run({ x: new Tensor("float64", numbers) });
        assert.deepEqual([y?.type, y?.dims, y?.data], [type, [3], data]);
      });
    }

    test("float16 crosses as its bits, in whichever array the host has", async (t) => {
      configure(t, { proxy });
      const bits = Uint16Array.of(0x3c00, 0xc100);
      const reader = await open(t, castModel("float16", "float32"));
      const writer = await open(t, castModel("float32", "float16"));
      const asBits = Object.defineProperty(new Tensor("float16", bits), "data", { value: bits });
      for (const x of [new Tensor("float16", bits), asBits]) {
        assert.deepEqual(elements((await reader.run({ x })).y), [1, -2.5]);
      }
      const { y } = await writer.run({ x: floats([1, -2.5]) });
      assert.deepEqual(bitsOf(y), [...bits]);
      assert.equal(y?.data.constructor, Reflect.get(globalThis, "Float16Array") ?? Uint16Array);
    });

    test("strings keep every character", async (t) => {
      configure(t, { proxy });
      const session = await open(t, identityModel(tensorType("string")));
      const long = "a line of some length, ".repeat(4);
      const strings = ["", "é€😀", "\0a\0\0b\0", `${long}😀\0${long}`];
      strings.push("\ufeff", `\ufeff${long}`, `\ufeff\ufeff${long}\0\ufeff${long}`);
      assert.deepEqual(elements((await session.run({ x: new Tensor(strings) })).y), strings);
      const { y } = await session.run({ x: new Tensor(["\ud800a"]) });
      assert.deepEqual(elements(y), ["\ufffda"]);
    });

    test("a name keeps its byte order mark", async (t) => {
      configure(t, { proxy });
      const name = "\ufeffthe name of some column";
      const type = tensorType("float32");
      const nodes = [node("Neg", [name], ["y"])];
      const session = await open(
        t,
        model({ inputs: { [name]: type }, outputs: { y: type }, nodes }),
      );
      assert.deepEqual(session.inputNames, [name]);
    });

    test("a declared scalar keeps the shape that it is fed in", async (t) => {
      configure(t, { proxy });
      const session = await open(t, identityModel(tensorType("float32", [])));
      for (const x of [floats([5], []), floats([5], [1])]) {
        assert.deepEqual((await session.run({ x })).y?.dims, x.dims);
      }
    });

    test("scalars and empty tensors keep their shapes", async (t) => {
      configure(t, { proxy });
      const session = await open(t, identityModel(tensorType("float32")));
      for (const x of [floats([5], []), floats([], [0]), floats([], [3, 0, 2])]) {
        const { y } = await session.run({ x });
        assert.deepEqual([y?.dims, y?.data], [x.dims, x.data]);
      }
    });

    test("a sequence is an array", async (t) => {
      configure(t, { proxy });
      const session = await open(t, identityModel(sequenceType(tensorType("float32"))));
      assert.deepEqual(session.inputMetadata, [{ name: "x", isTensor: false }]);
      for (const x of [[], [floats([1, 2]), floats([3], [1, 1])]]) {
        assert.deepEqual(await session.run({ x }), { y: x });
      }
    });

    test("an optional with no value is null", async (t) => {
      configure(t, { proxy });
      const session = await open(t, identityModel(optionalType(tensorType("float32"))));
      assert.deepEqual(await session.run({ x: floats([4]) }), { y: floats([4]) });
      assert.deepEqual(await session.run({ x: null }), { y: null });
      assert.deepEqual(await session.run({}), { y: null });
    });

    test("a map comes out as a Map", async (t) => {
      configure(t, { proxy });
      const graph = {
        inputs: { x: tensorType("float32") },
        outputs: { y: sequenceType(mapType("int64", "float32")) },
        nodes: [node("ai.onnx.ml:ZipMap", ["x"], ["y"], { classlabels_int64s: [3, 8] })],
      };
      const session = await open(t, model(graph, machineLearning));
      const expected = new Map().set(3n, 0.25).set(8n, 0.75);
      assert.deepEqual(await session.run({ x: floats([0.25, 0.75], [1, 2]) }), { y: [expected] });
    });

    test("a Map goes in, with values of the declared type", async (t) => {
      configure(t, { proxy });
      const graph = {
        inputs: { x: mapType("string", "int64") },
        outputs: { y: tensorType("int64") },
        nodes: [node("ai.onnx.ml:DictVectorizer", ["x"], ["y"], { string_vocabulary: [..."abc"] })],
      };
      const session = await open(t, model(graph, machineLearning));
      const { y } = await session.run({ x: new Map().set("c", 4).set("a", 9n) });
      assert.deepEqual(elements(y), [9n, 0n, 4n]);
      await assert.rejects(session.run({ x: new Map([["a", 0.5]]) }), /int64, which 0\.5 is not/);
      await assert.rejects(session.run({ x: new Map([["a", 2n ** 63n]]) }), /must be int64/);
    });
  });
}

test("any byte but zero is true", async (t) => {
  const session = await open(t, castModel("bool", "int32"));
  const { y } = await session.run({ x: new Tensor("bool", Uint8Array.of(0, 2, 255)) });
  assert.deepEqual(elements(y), [0, 1, 1]);
});

test("tensors may come from another library or another realm", async (t) => {
  const session = await open(t, identityModel(tensorType("float32")));
  const otherRealm = runInNewContext("({ type: 'float32', dims: [1], data: Float32Array.of(6) })");
  assert.notEqual(ForeignTensor, Tensor);
  for (const x of [new ForeignTensor("float32", [6]), otherRealm]) {
    assert.deepEqual(await session.run({ x }), { y: floats([6]) });
  }
});

test("a type that Tensor lacks is refused by name", async (t) => {
  const writer = await open(t, castModel("float32", "bfloat16"));
  await assert.rejects(writer.run({ x: floats([1]) }), /output 'y' has type bfloat16, which/);
  const reader = await open(t, castModel("bfloat16", "float32"));
  const x = { type: "bfloat16", dims: [1], data: new Uint16Array(1) };
  // @ts-expect-error
  await assert.rejects(reader.run({ x }), /input 'x' has type bfloat16, which/);
});

test("an array that holds itself is refused", async (t) => {
  const session = await open(t, identityModel(sequenceType(tensorType("float32"))));
  /** @type {import("weft-onnx").Value[]} */
  const x = [];
  x.push(x);
  await assert.rejects(session.run({ x }), /'x' nests sequences/);
});
