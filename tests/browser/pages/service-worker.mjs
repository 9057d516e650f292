import weft from "weft-onnx";
import { exerciseAndReport } from "./exercise.mjs";

self.addEventListener("install", (event) => {
  /** @type {Event & { waitUntil(work: Promise<void>): void }} */ (event).waitUntil(
    exerciseAndReport(weft),
  );
});
