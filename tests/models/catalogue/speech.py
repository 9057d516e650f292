"""Voice activity detection and speech recognition, on real speech."""

import shutil
from pathlib import Path

import numpy as np
import transformers

from catalogue import samples
from catalogue.export import export_with_dynamo
from catalogue.suite import MODEL, Feeds, Suite, open_session, run_session

# Silero VAD reads each chunk together with the end of the one before.
CHUNK_SAMPLES = 512
CONTEXT_SAMPLES = 64


def silero_vad(folder: Path) -> Suite:
    packaged = samples.packaged_file("silero-vad", "silero_vad/data/silero_vad.onnx")
    shutil.copyfile(packaged, folder / MODEL)
    session = open_session(folder / MODEL)
    audio = np.pad(samples.speech(), (CONTEXT_SAMPLES, 0))
    windows = np.lib.stride_tricks.sliding_window_view(audio, CONTEXT_SAMPLES + CHUNK_SAMPLES)
    state = np.zeros((2, 1, 128), np.float32)
    cases = {}
    for index, window in enumerate(windows[::CHUNK_SAMPLES]):
        rate = np.array(samples.SAMPLE_RATE, np.int64)
        feeds: Feeds = {"input": window[np.newaxis].copy(), "state": state, "sr": rate}
        cases[f"chunk {index}"] = feeds
        state = run_session(session, feeds)["stateN"]
    return Suite("Silero VAD, from the silero-vad package", cases, state={"stateN": "state"})


def wav2vec2(folder: Path) -> Suite:
    name = "facebook/wav2vec2-base-960h"
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)

    def feeds(seconds: int) -> Feeds:
        audio = samples.speech()[: seconds * samples.SAMPLE_RATE]
        return dict(extractor(audio, sampling_rate=samples.SAMPLE_RATE, return_tensors="np"))

    cases = {"2 seconds": feeds(2), "5 seconds": feeds(5)}
    network = transformers.AutoModelForCTC.from_pretrained(name)
    axes = {"input_values": {1: "samples"}}
    export_with_dynamo(network, folder, cases["2 seconds"], ["logits"], axes)
    return Suite(f"{name}, dynamo exporter", cases)
