// What every kind of page and worker does with Weft. The test says how in /task.json, and hears the
// outcome as a POST, so a browser needs no remote control.

/** @typedef {{ flags: object, x: number[], dims: number[] }} Task */
/** @typedef {typeof import("weft-onnx").default} Weft */

/** @returns {Promise<Task>} */
export async function fetchTask() {
  return (await fetch("/task.json")).json();
}

/**
 * @param {Weft} weft
 * @param {Task} task
 */
export async function exercise(weft, { flags, x, dims }) {
  /** @type {unknown[]} */
  const warnings = [];
  console.warn = (message) => warnings.push(message);
  Object.assign(weft.env.wasm, flags);
  const input = new weft.Tensor("float32", x, dims);
  const first = await weft.InferenceSession.create("/model.onnx");
  await first.run({ x: input });
  await first.release();
  const session = await weft.InferenceSession.create("/model.onnx");
  const { y } = await session.run({ x: input });
  const { workers, fallback = null } = await weft.stats();
  const isInputIntact = input.data.length === x.length && x.every((v, i) => v === input.data[i]);
  const values = Array.from(/** @type {Float32Array} */ (y?.data));
  return { y: values, workers, fallback, warnings, isInputIntact };
}

/** @param {() => Promise<unknown>} action */
export async function report(action) {
  const outcome = await action().catch((error) => ({ error: String(error) }));
  await fetch("/report", { method: "POST", body: JSON.stringify(outcome) });
}

/** @param {Weft} weft */
export function exerciseAndReport(weft) {
  return report(async () => exercise(weft, await fetchTask()));
}
