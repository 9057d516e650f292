// Weights in files of their own, which a model may name only inside its folder.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { open as openFile } from "node:fs/promises";
import { freemem } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { InferenceSession, stats, Tensor } from "weft-onnx";
import { temporaryFolder } from "../support/temporary.mjs";
import { configure, elements, floats, open, places } from "./support/fixtures.mjs";
import { externalTensor, model, node, tensorType } from "./support/onnx.mjs";
import { serve } from "./support/server.mjs";

const weights = new Uint8Array(Float32Array.of(0, 10, 20, 300, 400).buffer);

/** y = x + [10, 20] + [300, 400], if both locations hold `weights`. */
function externalModel(/** @type {string} */ first, second = first, offset = 12) {
  return model({
    inputs: { x: tensorType("float32", [2]) },
    outputs: { y: tensorType("float32", [2]) },
    initializers: {
      a: externalTensor("float32", [2], { location: first, offset: 4, length: 8 }),
      b: externalTensor("float32", [2], { location: second, offset, length: 8 }),
    },
    nodes: [node("Add", ["x", "a"], ["t"]), node("Add", ["t", "b"], ["y"])],
  });
}

/** @param {InferenceSession} session */
async function assertAdds(session) {
  assert.deepEqual(elements((await session.run({ x: floats([1, 2]) })).y), [311, 422]);
}

/**
 * Makes a folder of files, in which a string stands for a link to that path.
 * @param {import("node:test").TestContext} t
 * @param {Record<string, Uint8Array | string>} files
 */
function tree(t, files) {
  const folder = temporaryFolder(t);
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "string") {
      symlinkSync(content, path);
    } else {
      writeFileSync(path, content);
    }
  }
  return folder;
}

for (const { place, proxy } of places) {
  test(`external data is found beside a model file, ${place}`, async (t) => {
    configure(t, { proxy });
    const bytes = externalModel("w.bin", "./more/..w.bin");
    const folder = tree(t, { "model.onnx": bytes, "w.bin": weights, "more/..w.bin": weights });
    await assertAdds(await open(t, join(folder, "model.onnx")));
  });

  test(`externalData supplies bytes, Blobs, paths and URLs, ${place}`, async (t) => {
    configure(t, { proxy });
    const { url } = await serve(t, { files: { "/w": weights } });
    const path = join(tree(t, { w: weights }), "w");
    for (const data of [weights, weights.buffer, new Blob([weights]), path, `${url}/w`]) {
      const externalData = [
        { path: "./one", data },
        { path: "two", data: weights },
      ];
      await assertAdds(await open(t, externalModel("one", "two"), { externalData }));
    }
  });
}

test("paths that were written on Windows work", async (t) => {
  const bytes = externalModel("données 1\\w.bin", ".\\données 1\\w.bin");
  const folder = tree(t, { "mon modèle.onnx": bytes, "données 1/w.bin": weights });
  await assertAdds(await open(t, join(folder, "mon modèle.onnx")));
  for (const path of ["données 1/w.bin", "données 1\\w.bin"]) {
    await assertAdds(await open(t, bytes, { externalData: [{ path, data: weights }] }));
  }
});

test("a model hub's cache loads, though its files are links to a folder of blobs", async (t) => {
  const folder = tree(t, {
    "blobs/1a": externalModel("model.onnx_data"),
    "blobs/2b": weights,
    "snapshots/main/onnx/model.onnx": "../../../blobs/1a",
    "snapshots/main/onnx/model.onnx_data": "../../../blobs/2b",
  });
  await assertAdds(await open(t, join(folder, "snapshots/main/onnx/model.onnx")));
});

test("external data outside the model's folder is refused", async (t) => {
  const folder = tree(t, {
    "private.bin": weights,
    "model-sibling/w.bin": weights,
    "model/file-link": "../private.bin",
    "model/folder-link": "../model-sibling",
  });
  /** @type {[string, RegExp][]} */
  const escapes = [
    [join(folder, "private.bin"), /must be a relative path inside the model's folder/],
    ["../private.bin", /must be a relative path inside the model's folder/],
    ["..\\private.bin", /must be a relative path inside the model's folder/],
    ["C:\\private.bin", /must be a relative path inside the model's folder/],
    ["folder-link/../private.bin", /must be a relative path inside the model's folder/],
    ["file-link", /'file-link': it is a link that leads out/],
    ["folder-link/w.bin", /it is a link that leads out/],
  ];
  for (const [location, message] of escapes) {
    writeFileSync(join(folder, "model/model.onnx"), externalModel(location));
    await assert.rejects(InferenceSession.create(join(folder, "model/model.onnx")), message);
  }
});

test("external data that is absent or too short is named", async (t) => {
  const folder = tree(t, {
    "absent.onnx": externalModel("absent.bin"),
    "short.onnx": externalModel("w.bin", "w.bin", 16),
    "w.bin": weights,
  });
  const { create } = InferenceSession;
  await assert.rejects(create(join(folder, "absent.onnx")), /external data 'absent\.bin': ENOENT/);
  await assert.rejects(create(join(folder, "short.onnx")), /w\.bin/);
  await assert.rejects(create(externalModel("w.bin")), /'w\.bin': pass it in .*`externalData`/);
});

const TABLE_ROWS = 2 ** 17;
const TABLE_COLUMNS = 2 ** 10;
const TABLE_BYTES = 4 * TABLE_ROWS * TABLE_COLUMNS;

/**
 * Writes a model that looks a row up in each of several tables of 512 MiB. Its data file is sparse:
 * only the last element of table `i` is set, to i + 1.
 * @param {import("node:test").TestContext} t
 * @param {number} count
 */
async function writeTables(t, count) {
  const names = Array.from({ length: count }, (_, i) => `table${i}`);
  const dims = [TABLE_ROWS, TABLE_COLUMNS];
  /** @param {number} i */
  const place = (i) => ({ location: "tables", offset: i * TABLE_BYTES, length: TABLE_BYTES });
  const bytes = model({
    inputs: { row: tensorType("int64", []) },
    outputs: Object.fromEntries(names.map((name) => [`${name}Row`, tensorType("float32")])),
    initializers: Object.fromEntries(
      names.map((name, i) => [name, externalTensor("float32", dims, place(i))]),
    ),
    nodes: names.map((name) => node("Gather", [name, "row"], [`${name}Row`])),
  });
  const folder = tree(t, { "model.onnx": bytes });
  const file = await openFile(join(folder, "tables"), "w");
  for (let i = 1; i <= count; i++) {
    await file.write(new Uint8Array(Float32Array.of(i).buffer), 0, 4, i * TABLE_BYTES - 4);
  }
  await file.close();
  return join(folder, "model.onnx");
}

const skip = freemem() < 5e9 && "it needs 5 GB of free memory";

for (const numThreads of [1, 2]) {
  test(`2.5 GiB of weights run on ${numThreads} threads, and 4.5 are refused`, {
    skip,
  }, async (t) => {
    configure(t, { numThreads });
    const session = await open(t, await writeTables(t, 5));
    const lastElements = async () => {
      const rows = await session.run({ row: new Tensor("int64", [TABLE_ROWS - 1], []) });
      return Object.values(rows).map((row) => elements(row).at(-1));
    };
    assert.deepEqual(await lastElements(), [1, 2, 3, 4, 5]);
    assert.ok((await stats()).heapBytes > 5 * TABLE_BYTES);
    await assert.rejects(InferenceSession.create(await writeTables(t, 9)), /memory/);
    assert.deepEqual(await lastElements(), [1, 2, 3, 4, 5]);
    await assertAdds(
      await open(t, externalModel("w"), { externalData: [{ path: "w", data: weights }] }),
    );
  });
}
