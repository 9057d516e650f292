"""Real inputs: photographs and speech that ship inside Python packages, and some prose."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from PIL import Image

SAMPLE_RATE = 16_000

PHOTOS = ["chelsea.png", "coffee.png", "astronaut.png", "rocket.jpg", "motorcycle_left.png"]

SENTENCES = [
    "The cat is asleep.",
    "A loom holds the warp under tension while the weft is passed across it.",
    "Is there a train to the coast before noon, and does it stop at the old harbour?",
    "After three days of rain the river rose over the towpath, so the barges waited at the lock"
    " and their crews walked into town for bread, newspapers and a dry place to sit.",
]


def packaged_file(package: str, path: str) -> Path:
    """Finds a file that an installed package ships, without importing the package."""
    return Path(str(distribution(package).locate_file(path)))


def photo(name: str) -> Image.Image:
    """Opens one of scikit-image's sample pictures."""
    return Image.open(packaged_file("scikit-image", f"skimage/data/{name}")).convert("RGB")


def speech() -> NDArray[np.float32]:
    """Ten seconds of spoken English at `SAMPLE_RATE`: the sample of Useful Sensors' Moonshine."""
    file = packaged_file("useful-moonshine-onnx", "moonshine_onnx/assets/beckett.wav")
    samples, _ = soundfile.read(file, dtype="float32")
    return np.asarray(samples)


def prose() -> str:
    """Several thousand words of English: scikit-learn's descriptions of its data sets."""
    return " ".join(descriptions().values())


def descriptions() -> dict[str, str]:
    """The text of each of scikit-learn's data set descriptions, by the data set's name."""
    files = sorted(packaged_file("scikit-learn", "sklearn/datasets/descr").glob("*.rst"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}
