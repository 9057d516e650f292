// The process that node.mjs forks. It replies once when ready, and then once to each message.
import { readModelFile } from "../../models/store.mjs";
import { enter } from "../contestant.mjs";

/** @param {Promise<unknown>} outcome */
function reply(outcome) {
  outcome.then(
    (result) => process.send?.({ result }),
    (error) => process.send?.({ error: error.message ?? String(error) }),
  );
}

const contestant = enter(JSON.parse(String(process.argv[2])), readModelFile);
reply(contestant.then(() => "ready"));
process.on("message", (/** @type {"sample" | "traces"} */ method) => {
  reply(contestant.then(async (methods) => methods[method]()));
});
