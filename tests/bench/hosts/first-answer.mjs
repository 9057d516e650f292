// Goes from importing a runtime to its first answer, and prints what that took: `start` in
// milliseconds, and `memory`, the megabytes by which the resident set peaked above where it began.
import { join } from "node:path";
import { checkOutputs } from "../../models/compare.mjs";
import { Model, toFeeds } from "../../models/model.mjs";
import { modelsFolder, readModelFile } from "../../models/store.mjs";
import { loadRuntime } from "../runtime.mjs";

const task = JSON.parse(String(process.argv[2]));
const model = await Model.open(task.work.models[0], readModelFile);
const expected = await model.loadCase(task.work.caseName);
const residentBytes = process.memoryUsage.rss();
const began = performance.now();

const runtime = await loadRuntime(task);
const path = join(modelsFolder, model.name, "model.onnx");
const session = await runtime.InferenceSession.create(path, { logSeverityLevel: 3 });
const outputs = await session.run(toFeeds(runtime, expected.inputs));

const start = performance.now() - began;
const memory = (process.resourceUsage().maxRSS * 1024 - residentBytes) / 1e6;
checkOutputs(outputs, expected);
process.stdout.write(JSON.stringify({ start, memory }), () => process.exit());
