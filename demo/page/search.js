// Ranks sentences by how near their MiniLM embeddings are to a query's.
import { Tensor } from "weft-onnx";
import { onSubmit, progressIn, showBars } from "./dom.js";
import { Model } from "./runtime.js";
import { tokenize } from "./wordpiece.js";

const HUB = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main";

async function fetchVocabulary() {
  const response = await fetch(`${HUB}/tokenizer.json`).catch(() => undefined);
  if (!response?.ok) {
    throw new Error("MiniLM could not be fetched from huggingface.co. Check your connection.");
  }
  const tokenizer = await response.json();
  return new Map(/** @type {[string, number][]} */ (Object.entries(tokenizer.model.vocab)));
}

/**
 * The mean of the tokens' vectors, scaled to length 1.
 * @param {Model} model
 * @param {number[]} tokens
 */
async function embed(model, tokens) {
  /** @param {(token: number) => number} value */
  const row = (value) => new Tensor("int64", tokens.map(value), [1, tokens.length]);
  const outputs = await model.run({
    input_ids: row((token) => token),
    attention_mask: row(() => 1),
    token_type_ids: row(() => 0),
  });
  const vectors = /** @type {Float32Array} */ (outputs.last_hidden_state?.data);
  const width = vectors.length / tokens.length;
  const sum = Array.from({ length: width }, (_, feature) =>
    tokens.reduce((total, _, token) => total + (vectors[token * width + feature] ?? 0), 0),
  );
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}

/** @param {HTMLElement} section */
export function startSearch(section) {
  const model = new Model(`${HUB}/onnx/model_quantized.onnx`, { onProgress: progressIn(section) });
  /** @type {Map<string, number> | undefined} */
  let vocabulary;

  onSubmit(section, async (fields) => {
    vocabulary ??= await fetchVocabulary();
    const query = await embed(model, tokenize(String(fields.get("query")), vocabulary));
    const lines = String(fields.get("sentences")).split("\n");
    const bars = [];
    for (const label of lines.map((line) => line.trim()).filter(Boolean)) {
      const vector = await embed(model, tokenize(label, vocabulary));
      const share = vector.reduce((total, value, i) => total + value * (query[i] ?? 0), 0);
      bars.push({ label, share, figure: share.toFixed(2) });
    }
    showBars(
      section,
      bars.sort((a, b) => b.share - a.share),
    );
  });
}
