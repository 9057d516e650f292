// Follows a script tag that has set the global `ort`.
import { exerciseAndReport } from "./exercise.mjs";

exerciseAndReport(Reflect.get(globalThis, "ort"));
