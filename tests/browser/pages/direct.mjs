// The script of a page or of a module worker.
import weft from "weft-onnx";
import { exerciseAndReport } from "./exercise.mjs";

exerciseAndReport(weft);
