// Written as for onnxruntime-web, with only the name of the package changed. It is never run.
import type * as Common from "onnxruntime-common";
import * as ort from "weft-onnx";
import { type Env, InferenceSession, Tensor, type TypedTensor } from "weft-onnx/wasm";

const flags: Env.WebAssemblyFlags = ort.env.wasm;
flags.numThreads = 2;
flags.wasmPaths = { wasm: "ort.wasm" };
ort.env.logLevel = "error";
ort.env.webgpu.powerPreference = "low-power";

const provider: InferenceSession.WebGpuExecutionProviderOption = { name: "webgpu" };

const options: InferenceSession.SessionOptions = {
  executionProviders: [provider, "wasm"],
  graphOptimizationLevel: "all",
  freeDimensionOverrides: { batch: 1 },
  externalData: [{ path: "weights.bin", data: new Uint8Array(4) }],
};

export async function classify(image: ImageData, bytes: ArrayBuffer): Promise<number> {
  const session: ort.InferenceSession = await InferenceSession.create(bytes, 0, 16, options);
  const ids: TypedTensor<"int64"> = new Tensor("int64", [1n, 2n], [1, 2]);
  const feeds: Record<string, ort.Tensor> = { ids, image: await Tensor.fromImage(image) };
  const outputs: InferenceSession.OnnxValueMapType = await session.run(feeds, ["scores"], {});
  const { scores } = await session.run(outputs, { logSeverityLevel: 2 });
  const [first] = session.inputMetadata;
  const type: Tensor.Type | undefined = first?.isTensor ? first.type : undefined;
  // @ts-expect-error: the outputs are tensors, not `any`.
  scores?.absent;
  await session.release();
  return type === "float32" ? Number(scores?.data[0]) : 0;
}

/** A library that is typed with onnxruntime-common takes Weft's objects. */
export const asCommon: {
  InferenceSession: Common.InferenceSessionFactory;
  Tensor: Common.TensorConstructor;
  env: Common.Env;
} = ort;
