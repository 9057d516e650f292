// `npm run test:git`. It builds the last commit from nothing, so `npm test` leaves it out.
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root } from "../../scripts/lib/process.mjs";
import { installAndUse } from "./installed.mjs";

test("a git URL", async (context) => {
  await installAndUse(context, `git+${pathToFileURL(root)}`);
});
