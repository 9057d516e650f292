// Plays the model's output as sound: one row of the input for each block of 128 samples.
import { env, InferenceSession, Tensor } from "weft-onnx";

/** @type {{ AudioWorkletProcessor: new () => { port: MessagePort }, registerProcessor: Function }} */
const { AudioWorkletProcessor, registerProcessor } = Object(globalThis);

/** @typedef {{ binary: WebAssembly.Module, model: ArrayBuffer, task: { x: number[] } }} Options */

class Product extends AudioWorkletProcessor {
  /** @type {InferenceSession | undefined} */
  session;

  /** @param {{ processorOptions: Options }} options */
  constructor({ processorOptions: { binary, model, task } }) {
    super();
    this.samples = task.x;
    env.wasm.binary = binary;
    InferenceSession.create(model).then(
      (session) => {
        this.session = session;
        this.port.postMessage({});
      },
      (error) => this.port.postMessage({ error: String(error) }),
    );
  }

  /**
   * @param {unknown} _inputs
   * @param {[[Float32Array]]} outputs
   */
  process(_inputs, [[block]]) {
    const x = new Tensor("float32", this.samples.splice(0, block.length), [1, block.length]);
    block.set(/** @type {Float32Array} */ (this.session?.runSync({ x }).y?.data));
    return true;
  }
}

registerProcessor("product", Product);
