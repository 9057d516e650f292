// node scripts/demo.mjs [--port N]: builds what is missing, and serves the demo.
import { parseArgs } from "node:util";
import { assembleDemo, serveDemo } from "./lib/demo.mjs";
import { buildPackage } from "./lib/package.mjs";
import { Failure, main } from "./lib/process.mjs";

await main(async () => {
  const { values } = parseArgs({ options: { port: { type: "string", default: "8080" } } });
  buildPackage();
  assembleDemo();
  const { url } = await serveDemo(Number(values.port)).catch((error) => {
    throw new Failure(`${error.message}\nChoose another port: npm run demo -- --port 8081`);
  });
  console.log(`The demo is at ${url}\nThe folder demo/ now works on any static host as well.`);
});
