"""Builds and runs each example as its comments say to, and checks what it prints against NumPy."""

import runpy
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ORACLE = runpy.run_path(str(ROOT / "tests/differential/oracle.py"))["Oracle"]()


def run_example(name: str, folder: Path, *arguments: Path) -> list[list[str]]:
    example, model = ROOT / "examples" / name, folder / "model.onnx"
    subprocess.run([sys.executable, example / "build.py", model], check=True)
    output = subprocess.check_output(["node", example / "run.mjs", model, *arguments], text=True)
    return [line.split() for line in output.splitlines()]


def test_ranker(tmp_path: Path) -> None:
    weights = runpy.run_path(str(ROOT / "examples/ranker/build.py"))["random_weights"]()

    def pooled(name: str, bits: int, bags: list[list[int]]) -> np.ndarray:
        table = weights[name]
        lowest = table.min(axis=1, keepdims=True)
        step = np.ptp(table, axis=1, keepdims=True) / (2**bits - 1)
        rounded = np.rint((table - lowest) / step) * step + lowest
        return np.array([rounded[bag].sum(axis=0) for bag in bags])

    dense = np.array([[0.5, 1, 0, -1], [-1, 0, 2, 0.25], [0, 0.75, -0.5, 1]])
    own = np.maximum(dense @ weights["dense_weights"], 0)
    tags = pooled("tag_table", 8, [[3, 1400, 9999], [], [42]])
    views = pooled("view_table", 4, [[7, 7, 512], [8080], [1, 2, 3, 4, 5]])
    products = [(a * b).sum(axis=1) for a, b in ((tags, own), (views, own), (views, tags))]
    logits = np.column_stack([own, *products]) @ weights["top_weights"][:, 0]

    scores = [float(line[-1]) for line in run_example("ranker", tmp_path)]
    np.testing.assert_allclose(scores, 1 / (1 + np.exp(-logits)), atol=1e-3)


def test_mfcc(tmp_path: Path) -> None:
    seconds = np.arange(16_000) / 16_000
    samples = (9000 * np.sin(2 * np.pi * 1500 * seconds**2)).astype("<i2")
    with wave.open(str(tmp_path / "sweep.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    options = {
        "lower_frequency_limit": 20,
        "upper_frequency_limit": 4000,
        "filterbank_channel_count": 40,
        "dct_coefficient_count": 13,
    }
    expected = ORACLE.mfcc(ORACLE.spectrogram(samples / 32768, 480, 320, True), 16_000, options)

    features = np.array(run_example("mfcc", tmp_path, tmp_path / "sweep.wav"), float)
    np.testing.assert_allclose(features, expected, atol=1e-3)
