// The process that process.mjs forks. It replies once to each message.
import { readModelFile } from "../../models/store.mjs";
import { createAgent } from "../agent.mjs";

const answer = createAgent(readModelFile);
process.on("message", async (/** @type {import("../agent.mjs").Request} */ request) => {
  process.send?.(await answer(request));
});
