// The entry for a script tag or importScripts, which sets the same global as onnxruntime-web.
import weft from "./index.ts";

Object.assign(globalThis, { ort: weft });
