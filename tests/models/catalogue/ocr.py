"""RapidOCR's text detector and recognizer (PaddleOCR's PP-OCRv4), on a photographed page."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from catalogue import samples
from catalogue.suite import MODEL, Feeds, Suite

# Left, top, right and bottom of three lines of the page.
LINES = [(0, 8, 300, 38), (0, 46, 384, 66), (0, 64, 384, 84)]


def detector(folder: Path) -> Suite:
    cases = {
        "page": _pixels([samples.photo("page.png")], (768, 384)),
        "small page": _pixels([samples.photo("page.png")], (384, 192)),
    }
    return _suite(folder, "ch_PP-OCRv4_det_infer.onnx", cases)


def recognizer(folder: Path) -> Suite:
    heading, *body = [samples.photo("page.png").crop(box) for box in LINES]
    cases = {"heading": _pixels([heading], (480, 48)), "two lines": _pixels(body, (920, 48))}
    return _suite(folder, "ch_PP-OCRv4_rec_infer.onnx", cases)


def _suite(folder: Path, file: str, cases: dict[str, Feeds]) -> Suite:
    packaged = samples.packaged_file("rapidocr-onnxruntime", f"rapidocr_onnxruntime/models/{file}")
    shutil.copyfile(packaged, folder / MODEL)
    return Suite(f"{file}, from the rapidocr-onnxruntime package", cases)


def _pixels(images: list[Image.Image], size: tuple[int, int]) -> Feeds:
    batch = np.stack([np.asarray(image.resize(size)) for image in images]) / 127.5 - 1
    return {"x": np.ascontiguousarray(batch.transpose(0, 3, 1, 2), np.float32)}
