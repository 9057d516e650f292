import { NonRealTimeVAD } from "@ricky0123/vad-web";
import { report } from "../../browser/pages/exercise.mjs";

report(async () => {
  const speech = new Float32Array(await (await fetch("/models/speech.f32")).arrayBuffer());
  const detector = await NonRealTimeVAD.new({
    modelURL: "/vad/silero_vad_legacy.onnx",
    redemptionMs: 200,
    minSpeechMs: 100,
    ortConfig(/** @type {typeof import("weft-onnx")} */ ort) {
      ort.env.wasm.wasmPaths = "/onnxruntime/";
    },
  });
  const segments = [];
  for await (const { start, end } of detector.run(speech, 16_000)) {
    segments.push([start, end]);
  }
  return segments;
});
