"""A small chat model with a KV cache, in the four forms that browser clients load."""

from pathlib import Path

import numpy as np
import onnxruntime
import transformers

from catalogue import ensure, samples
from catalogue.export import export_with_optimum
from catalogue.hub import download
from catalogue.quantize import convert_to_float16, quantize_q4, quantize_q8
from catalogue.suite import MODEL, Feeds, Generation, Suite, open_session, read_cases, run_session

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ORIGINAL = "smollm2"
QUESTION = "Explain how a loom weaves cloth."
GENERATED_TOKENS = 32
CACHE_HEADS = 3
HEAD_SIZE = 64


def smollm2(folder: Path) -> Suite:
    export_with_optimum(SMOLLM2, "text-generation-with-past", "model.onnx", folder)
    download(SMOLLM2, "tokenizer.json", folder / "tokenizer.json")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    session = open_session(folder / MODEL)
    text = tokenizer.encode(samples.prose(), truncation=True)
    cases = {}
    for length in (16, 128):
        prefill = cases[f"prefill {length}"] = _prefill(session, text[:length])
        cases[f"decode after {length}"] = _decode(run_session(session, prefill), text[length])
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)
    tokens = _generate(session, prompt)
    generation = Generation(prompt, tokens, tokenizer.decode(tokens))
    return Suite(f"{SMOLLM2}, exported by Optimum", cases, generation=generation)


def smollm2_q8(folder: Path) -> Suite:
    original = ensure(folder.with_name(ORIGINAL))
    quantize_q8(original, folder / MODEL, signed_weights=True)
    source = f"{ORIGINAL}, by onnxruntime's dynamic quantizer"
    return Suite(source, read_cases(original.parent), original=ORIGINAL)


def smollm2_q4(folder: Path) -> Suite:
    original = ensure(folder.with_name(ORIGINAL))
    quantize_q4(original, folder / MODEL)
    source = f"{ORIGINAL}, by onnxruntime's MatMulNBits quantizer"
    return Suite(source, read_cases(original.parent), original=ORIGINAL)


def smollm2_q4f16(folder: Path) -> Suite:
    q4 = ensure(folder.with_name("smollm2-q4"))
    convert_to_float16(q4, folder / MODEL, float32_values=["logits"])
    cases = {name: _with_float16_cache(feeds) for name, feeds in read_cases(q4.parent).items()}
    return Suite("smollm2-q4, by onnxruntime's float16 converter", cases, original=ORIGINAL)


def _with_float16_cache(feeds: Feeds) -> Feeds:
    return feeds | {name: feeds[name].astype(np.float16) for name in feeds if "past" in name}


def _generate(session: onnxruntime.InferenceSession, prompt: list[int]) -> list[int]:
    feeds = _prefill(session, prompt)
    tokens = []
    for _ in range(GENERATED_TOKENS):
        outputs = run_session(session, feeds)
        tokens.append(int(outputs["logits"][0, -1].argmax()))
        feeds = _decode(outputs, tokens[-1])
    return tokens


def _prefill(session: onnxruntime.InferenceSession, tokens: list[int]) -> Feeds:
    empty = np.zeros((1, CACHE_HEADS, 0, HEAD_SIZE), np.float32)
    cache: Feeds = {value.name: empty for value in session.get_inputs() if "past" in value.name}
    return cache | _token_feeds(tokens, past_length=0)


def _decode(outputs: Feeds, token: int) -> Feeds:
    cache = {
        name.replace("present", "past_key_values"): value
        for name, value in outputs.items()
        if name != "logits"
    }
    return cache | _token_feeds([token], past_length=outputs["present.0.key"].shape[2])


def _token_feeds(tokens: list[int], past_length: int) -> Feeds:
    length = past_length + len(tokens)
    return {
        "input_ids": np.array([tokens], np.int64),
        "attention_mask": np.ones((1, length), np.int64),
        "position_ids": np.arange(past_length, length, dtype=np.int64)[np.newaxis],
    }
