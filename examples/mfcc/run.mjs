// node run.mjs mfcc.onnx speech.wav: prints a line of features for each frame of a recording.
import { readFileSync } from "node:fs";
import { InferenceSession, Tensor } from "weft-onnx";

/**
 * The contents of a WAV file's chunk.
 * @param {Buffer} file
 * @param {string} name
 */
function chunk(file, name) {
  for (let at = 12; at + 8 <= file.length; ) {
    const size = file.readUInt32LE(at + 4);
    if (file.toString("ascii", at, at + 4) === name) {
      return file.subarray(at + 8, at + 8 + size);
    }
    at += 8 + size + (size % 2);
  }
  throw new Error(`The file has no "${name}" chunk, so it is not a WAV file`);
}

/** @param {string} path */
function readSamples(path) {
  const file = readFileSync(path);
  const format = chunk(file, "fmt ");
  const layout = [format.readUInt16LE(2), format.readUInt32LE(4), format.readUInt16LE(14)];
  if (layout.join() !== "1,16000,16") {
    throw new Error(`The channels, rate and bits must be 1,16000,16, not ${layout}`);
  }
  const data = chunk(file, "data");
  return Int16Array.from({ length: data.length / 2 }, (_, i) => data.readInt16LE(2 * i));
}

const [model = "mfcc.onnx", recording = "speech.wav"] = process.argv.slice(2);
const session = await InferenceSession.create(model);
const { features } = await session.run({ pcm: new Tensor("int16", readSamples(recording)) });
const values = Array.from(/** @type {Float32Array} */ (features?.data));
const width = features?.dims[1] ?? 1;
for (let first = 0; first < values.length; first += width) {
  const frame = values.slice(first, first + width);
  console.log(frame.map((value) => value.toFixed(3).padStart(8)).join(" "));
}
await session.release();
