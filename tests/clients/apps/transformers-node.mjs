// node transformers-node.mjs FOLDER TASK: prints the task's result, and whatever it tried to fetch.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tasks } from "./pipelines.mjs";

const [folder = "", name = ""] = process.argv.slice(2);

/** @type {string[]} */
const fetched = [];
globalThis.fetch = async (url) => {
  fetched.push(String(url));
  throw new Error("the tests have no network");
};

// Imported late, because it keeps the `fetch` that it finds.
const { env, pipeline } = await import("@huggingface/transformers");
Object.assign(env, { localModelPath: folder, allowRemoteModels: false, useFSCache: false });

const speech = new Float32Array(new Uint8Array(readFileSync(join(folder, "speech.f32"))).buffer);
const result = await Object(tasks(pipeline, { photo: join(folder, "cat.png"), speech }))[name]();
console.log(JSON.stringify({ result, fetched, versions: env.backends.onnx.versions }));
