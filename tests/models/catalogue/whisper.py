"""Whisper-tiny, split into an encoder and a merged decoder as browser clients load it."""

from pathlib import Path

import numpy as np
import onnxruntime
import transformers
from tokenizers import Tokenizer

from catalogue import ensure, samples
from catalogue.export import export_with_optimum, export_with_torchscript
from catalogue.hub import download
from catalogue.quantize import quantize_q8
from catalogue.suite import MODEL, Feeds, Generation, Suite, open_session, read_cases, run_session

WHISPER = "openai/whisper-tiny"
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
END = "<|endoftext|>"
HEADS = 6
HEAD_SIZE = 64


def encoder(folder: Path) -> Suite:
    extractor = transformers.AutoFeatureExtractor.from_pretrained(WHISPER)
    feeds = dict(
        extractor(samples.speech(), sampling_rate=samples.SAMPLE_RATE, return_tensors="np")
    )
    network = transformers.AutoModel.from_pretrained(WHISPER).get_encoder()
    axes = {"input_features": {0: "batch"}}
    export_with_torchscript(network, folder, feeds, ["last_hidden_state"], axes)
    return Suite(f"{WHISPER}, TorchScript exporter", {"speech": feeds})


def encoder_q8(folder: Path) -> Suite:
    original = ensure(folder.with_name("whisper-encoder"))
    quantize_q8(original, folder / MODEL, signed_weights=False)
    source = "whisper-encoder, by onnxruntime's dynamic quantizer"
    return Suite(source, read_cases(original.parent), original=original.parent.name)


def decoder(folder: Path) -> Suite:
    task = "automatic-speech-recognition-with-past"
    export_with_optimum(WHISPER, task, "decoder_model_merged.onnx", folder)
    generation, steps = _transcribe(folder, "whisper-encoder")
    cases = {"first step": steps[0], "last step": steps[-1]}
    return Suite(f"{WHISPER}, Optimum's merged decoder", cases, generation=generation)


def decoder_q8(folder: Path) -> Suite:
    original = ensure(folder.with_name("whisper-decoder"))
    quantize_q8(original, folder / MODEL, signed_weights=False)
    generation, _ = _transcribe(folder, "whisper-encoder-q8")
    source = "whisper-decoder, by onnxruntime's dynamic quantizer"
    cases = read_cases(original.parent)
    return Suite(source, cases, original=original.parent.name, generation=generation)


def _transcribe(folder: Path, encoder_name: str) -> tuple[Generation, list[Feeds]]:
    """Decodes the speech sample greedily, and also gives the feeds of each step."""
    download(WHISPER, "tokenizer.json", folder / "tokenizer.json")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = [tokenizer.token_to_id(token) for token in PROMPT]
    session = open_session(folder / MODEL)
    steps = [_first_step(session, ensure(folder.with_name(encoder_name)), prompt)]
    tokens: list[int] = []
    while True:
        outputs = run_session(session, steps[-1])
        tokens.append(int(outputs["logits"][0, -1].argmax()))
        if tokens[-1] == tokenizer.token_to_id(END):
            return Generation(prompt, tokens, tokenizer.decode(tokens)), steps
        steps.append(_next_step(steps[-1], outputs, tokens[-1]))


def _first_step(
    session: onnxruntime.InferenceSession, encoder_model: Path, prompt: list[int]
) -> Feeds:
    audio = read_cases(encoder_model.parent)["speech"]
    encoded = run_session(open_session(encoder_model), audio)["last_hidden_state"]
    empty = np.zeros((1, HEADS, 0, HEAD_SIZE), np.float32)
    return {
        **{value.name: empty for value in session.get_inputs() if value.name.startswith("past")},
        "input_ids": np.array([prompt], np.int64),
        "encoder_hidden_states": encoded,
        "use_cache_branch": np.array([False]),
    }


def _next_step(feeds: Feeds, outputs: Feeds, token: int) -> Feeds:
    # Only the first step computes the cross-attention cache: later ones return it empty.
    is_first = not feeds["use_cache_branch"][0]
    cache = {
        name.replace("present", "past_key_values"): value
        for name, value in outputs.items()
        if ".decoder." in name or (is_first and ".encoder." in name)
    }
    step: Feeds = {"input_ids": np.array([[token]], np.int64), "use_cache_branch": np.array([True])}
    return feeds | cache | step
