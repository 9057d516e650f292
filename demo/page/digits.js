// Reads the digit on the pad, with the model that is in this folder.
import { Tensor } from "weft-onnx";
import { attempt, find, say, showBars } from "./dom.js";
import { Pad } from "./pad.js";
import { Model, onAffinityChange } from "./runtime.js";

const SIDE = 28;

/** @param {HTMLElement} section */
export function startDigits(section) {
  const model = new Model(new URL("../digits.onnx", import.meta.url));
  const pad = new Pad(section, update);
  let isReading = false;
  let isStale = false;

  async function read() {
    const ink = pad.ink(SIDE);
    const outputs = await model.run({ image: new Tensor("float32", ink, [1, 1, SIDE, SIDE]) });
    const isBlank = ink.every((value) => value === 0);
    const data = /** @type {Float32Array} */ (outputs.probabilities?.data);
    const chances = Array.from(data, (chance) => (isBlank ? 0 : chance));
    say(section, ".answer", isBlank ? "?" : String(chances.indexOf(Math.max(...chances))));
    showBars(
      section,
      chances.map((share, digit) => ({
        label: String(digit),
        share,
        figure: `${Math.round(100 * share)}%`,
      })),
    );
  }

  /** Strokes may come faster than answers, so those that come during a run share the next. */
  async function update() {
    isStale = true;
    while (isStale && !isReading) {
      [isStale, isReading] = [false, true];
      await attempt(section, read);
      isReading = false;
    }
  }

  find(section, ".clear", HTMLButtonElement).addEventListener("click", () => pad.clear());
  onAffinityChange(update);
  update();
}
