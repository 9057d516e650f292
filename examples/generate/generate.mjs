// node generate.mjs model.onnx tokenizer.json "A question": prints the answer as it is written.
//
// The model is a chat model in the ChatML format, such as SmolLM2 or Qwen2.5, exported with its KV
// cache. The cache stays inside the session, so each step feeds one token and fetches the logits.
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";
import { InferenceSession, Tensor } from "weft-onnx";

const MOST_TOKENS = 200;
const END_OF_TURN = "<|im_end|>";

/** Links each `present` output to its `past_key_values` input. Only the model knows their names. */
async function findCaches(modelPath) {
  const session = await InferenceSession.create(modelPath);
  const outputs = session.outputNames.filter((name) => name.startsWith("present"));
  await session.release();
  return Object.fromEntries(
    outputs.map((name) => [name, name.replace("present", "past_key_values")]),
  );
}

function describeTokens(session, tokens, past) {
  const row = (values) => new Tensor("int64", values, [1, values.length]);
  const feeds = {
    input_ids: row(tokens),
    attention_mask: row(new BigInt64Array(past + tokens.length).fill(1n)),
  };
  if (session.inputNames.includes("position_ids")) {
    feeds.position_ids = row(tokens.map((_, index) => past + index));
  }
  return feeds;
}

/** Yields the likeliest next token, without end. */
async function* greedyTokens(session, prompt) {
  for (let tokens = prompt, past = 0; ; ) {
    const { logits } = await session.run(describeTokens(session, tokens, past));
    const scores = logits.data.subarray(-logits.dims.at(-1));
    past += tokens.length;
    tokens = [scores.reduce((best, score, token) => (score > scores[best] ? token : best), 0)];
    yield tokens[0];
  }
}

const [modelPath, tokenizerPath, question] = process.argv.slice(2);
if (!question) {
  console.error('Usage: node generate.mjs model.onnx tokenizer.json "A question"');
  process.exit(2);
}

const tokenizer = new Tokenizer(JSON.parse(readFileSync(tokenizerPath, "utf8")), {});
const session = await InferenceSession.create(modelPath, { state: await findCaches(modelPath) });
const prompt = `<|im_start|>user\n${question}${END_OF_TURN}\n<|im_start|>assistant\n`;

const answer = [];
let printed = 0;
for await (const token of greedyTokens(session, tokenizer.encode(prompt).ids)) {
  if (token === tokenizer.token_to_id(END_OF_TURN) || answer.length === MOST_TOKENS) {
    break;
  }
  answer.push(token);
  // A character may span tokens, and decodes as U+FFFD until its last one has come.
  const text = tokenizer.decode(answer, { clean_up_tokenization_spaces: false });
  if (!text.endsWith("\uFFFD")) {
    process.stdout.write(text.slice(printed));
    printed = text.length;
  }
}
console.log();
await session.release();
