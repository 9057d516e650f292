import { env, pipeline } from "@huggingface/transformers";
import { fetchTask, report } from "../../browser/pages/exercise.mjs";
import { tasks } from "./pipelines.mjs";

Object.assign(env, {
  localModelPath: "/models/",
  allowLocalModels: true,
  allowRemoteModels: false,
  useBrowserCache: false,
});

report(async () => Object(tasks(pipeline))[Object(await fetchTask()).name]());
