// A worklet cannot fetch, so the page hands it the compiled binary and the model's bytes.
import { fetchTask, report } from "./exercise.mjs";

report(async () => {
  const task = await fetchTask();
  const binary = await WebAssembly.compileStreaming(fetch("/dist/weft.wasm"));
  const model = await (await fetch("/model.onnx")).arrayBuffer();
  const audio = new OfflineAudioContext({ length: task.x.length, sampleRate: 16_000 });
  await audio.audioWorklet.addModule("/worklet.mjs");
  const processorOptions = { binary, model, task };
  const node = new AudioWorkletNode(audio, "product", { processorOptions });
  node.connect(audio.destination);
  const { data } = await new Promise((resolve) => {
    node.port.onmessage = resolve;
  });
  return data.error ? data : { y: [...(await audio.startRendering()).getChannelData(0)] };
});
