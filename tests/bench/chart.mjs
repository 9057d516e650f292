// Draws speed-ups over onnxruntime-web as an SVG bar chart that reads on light and dark pages.
import { figure } from "./table.mjs";

const WIDTH = 760;
const TOP = 64;
const LINE = 24;
const BARS = { left: 160, width: 400 };

/** Beyond this a bar is cut short, so that one large ratio does not flatten the others. */
const LONGEST_RATIO = 6;

const STYLE = `
  text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: middle }
  .strong { font-weight: 600 }
  .faint { fill: #59636e; font-size: 12px }
  .bar { fill: #2f6fde }
  .page { fill: #fff }
  line { stroke: #1f2328; stroke-dasharray: 3 3 }
  @media (prefers-color-scheme: dark) {
    text { fill: #f0f6fc }
    .faint { fill: #9198a1 }
    .page { fill: #0d1117 }
    line { stroke: #f0f6fc }
  }`;

/**
 * @param {import("./measure.mjs").Result[]} results
 * @param {string} conditions
 */
export function drawChart(results, conditions) {
  const rows = results.filter(({ sides }) => sides[1]?.runtime === "onnxruntime-web");
  const longest = Math.min(LONGEST_RATIO, Math.max(1, ...rows.map((row) => ratioOf(row))));
  const scale = BARS.width / longest;
  const bottom = TOP + rows.length * LINE;
  const parity = (BARS.left + scale).toFixed(1);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 32}" role="img">
<title>Weft's speed as a multiple of onnxruntime-web's</title>
<style>${STYLE}
</style>
<rect class="page" width="100%" height="100%"/>
<text class="strong" x="12" y="20">Weft's speed as a multiple of onnxruntime-web's</text>
<text class="faint" x="12" y="40">${conditions}</text>
${rows.map((row, index) => drawRow(row, TOP + index * LINE, scale)).join("\n")}
<line x1="${parity}" x2="${parity}" y1="${TOP - 6}" y2="${bottom + 2}"/>
<text class="faint" x="${parity}" y="${bottom + 16}" text-anchor="middle">onnxruntime-web</text>
</svg>
`;
}

/** @type {(result: import("./measure.mjs").Result) => number} */
const ratioOf = (result) => Number(result.ratio?.median);

/**
 * @param {import("./measure.mjs").Result} result
 * @param {number} top
 * @param {number} scale
 */
function drawRow(result, top, scale) {
  const ratio = ratioOf(result);
  const length = Math.round(Math.min(ratio, LONGEST_RATIO) * scale);
  const [middle, end] = [top + 9, BARS.left + length];
  const times = `${result.sides.map(({ median }) => figure(median)).join(" vs ")} ${result.unit}`;
  const cut = `<path class="page" d="M${end - 28} ${top + 18}l8 -18h5l-8 18z"/>`;
  return [
    `<text x="${BARS.left - 8}" y="${middle}" text-anchor="end">${result.name}</text>`,
    `<rect class="bar" x="${BARS.left}" y="${top}" width="${length}" height="18" rx="2"/>`,
    ratio > LONGEST_RATIO ? cut : "",
    `<text class="strong" x="${end + 8}" y="${middle}">${ratio.toFixed(1)}x</text>`,
    `<text class="faint" x="${WIDTH - 12}" y="${middle}" text-anchor="end">${times}</text>`,
  ].join("");
}
