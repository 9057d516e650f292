// Reads a digit that is drawn below in text, with the model beside this file.
import { fileURLToPath } from "node:url";
import { InferenceSession, Tensor } from "weft-onnx";

const SIDE = 28;
const SHADES = " .+#";

const DRAWING = `
|                            |
|                            |
|                            |
|                            |
|          .+####+.          |
|        .+########+.        |
|       .###+.  .+###.       |
|       .#+.      +##+       |
|                 .##+       |
|                 +##.       |
|               .+##+        |
|           .+#####.         |
|          .#######+.        |
|           ..  .+###+       |
|                 .###.      |
|                  +##+      |
|                  .##+      |
|                  +##+      |
|      .#+.       .###.      |
|      +###+.   .+###+       |
|       +###########.        |
|         .+#####+.          |
|                            |
|                            |
|                            |
|                            |
|                            |
|                            |`;

const cells = DRAWING.replace(/[|\n]/g, "");
const ink = Float32Array.from(cells, (cell) => SHADES.indexOf(cell) / (SHADES.length - 1));

const model = fileURLToPath(new URL("digits.onnx", import.meta.url));
const session = await InferenceSession.create(model);
const outputs = await session.run({ image: new Tensor("float32", ink, [1, 1, SIDE, SIDE]) });
await session.release();

const probabilities = Array.from(/** @type {Float32Array} */ (outputs.probabilities?.data));
const best = Math.max(...probabilities);
console.log(DRAWING);
console.log(`\nWeft reads a ${probabilities.indexOf(best)} (${(100 * best).toFixed(1)}% sure).`);
