// A command made of named steps, of which its arguments may choose some.
import { Failure } from "./process.mjs";

/**
 * Runs the chosen steps, or all of them. One that fails does not stop the others.
 * @param {Record<string, () => void | Promise<void>>} steps
 * @param {string[]} chosen
 */
export async function runSteps(steps, chosen) {
  const unknown = chosen.find((name) => !Object.hasOwn(steps, name));
  if (unknown) {
    throw new Failure(`No step is called ${unknown}: try ${Object.keys(steps).join(", ")}`);
  }
  const failed = [];
  for (const name of chosen.length > 0 ? chosen : Object.keys(steps)) {
    console.log(`\n== ${name}`);
    const start = performance.now();
    try {
      await steps[name]?.();
    } catch (error) {
      console.error(error instanceof Failure ? error.message : error);
      failed.push(name);
    }
    const seconds = ((performance.now() - start) / 1000).toFixed(0);
    console.log(`== ${name} ${failed.includes(name) ? "FAILED" : "is done"} after ${seconds} s`);
  }
  if (failed.length > 0) {
    throw new Failure(`\nFailed: ${failed.join(", ")}`);
  }
}
