"""scikit-learn pipelines, trained here and converted by skl2onnx."""

from pathlib import Path

import numpy as np
import onnx
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from catalogue import samples
from catalogue.suite import MODEL, Feeds, Suite

HELD_OUT = 256


def random_forest(folder: Path) -> Suite:
    """Classifies scikit-learn's handwritten digits. Probabilities leave through a ZipMap."""
    pixels, labels = load_digits(return_X_y=True)
    pixels = pixels.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(random_state=0))
    pipeline.fit(pixels[HELD_OUT:], labels[HELD_OUT:])
    onnx.save(to_onnx(pipeline, pixels[:1]), folder / MODEL)
    cases = {f"{HELD_OUT} rows": {"X": pixels[:HELD_OUT]}, "one row": {"X": pixels[:1]}}
    return Suite("a random forest of 100 trees, by skl2onnx", cases)


def text_classifier(folder: Path) -> Suite:
    """Tells which of scikit-learn's data set descriptions a line of text comes from."""
    lines, topics = zip(
        *[
            (line.strip(), topic)
            for topic, text in samples.descriptions().items()
            for line in text.splitlines()
            if len(line.split()) >= 8
        ],
        strict=True,
    )
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=100))
    pipeline.fit(lines[::2], topics[::2])
    # The converter's default locale, en_US.UTF-8, is missing from many machines.
    options = {TfidfVectorizer: {"locale": "C"}, LogisticRegression: {"zipmap": False}}
    inputs = [("text", StringTensorType([None, 1]))]
    onnx.save(to_onnx(pipeline, initial_types=inputs, options=options), folder / MODEL)
    held_out = np.array([[line] for line in lines[1::2] if line.isascii()], object)
    cases: dict[str, Feeds] = {"many lines": {"text": held_out}, "one line": {"text": held_out[:1]}}
    return Suite("TF-IDF and logistic regression, by skl2onnx", cases)
