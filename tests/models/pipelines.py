"""Lays models of the catalogue out as Transformers.js expects them, for tests/clients."""

import argparse
import shutil
from pathlib import Path

from catalogue import ensure, samples
from catalogue.export import export_with_optimum
from catalogue.hub import download
from catalogue.suite import MODEL
from transformers import AutoImageProcessor, AutoTokenizer

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TOKENIZER = ["tokenizer.json", "tokenizer_config.json"]

# For each folder: the repository of its settings, those files, and its models from the catalogue.
LAYOUTS: dict[str, tuple[str, list[str], dict[str, str]]] = {
    "embedder": (
        "Xenova/all-MiniLM-L6-v2",
        TOKENIZER,
        {"model": "minilm"},
    ),
    "sentiment": (SENTIMENT, [], {}),
    "classifier": (
        "microsoft/resnet-50",
        ["preprocessor_config.json"],
        {"model": "resnet50"},
    ),
    "writer": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        [*TOKENIZER, "generation_config.json"],
        {"model_q4": "smollm2-q4"},
    ),
    "listener": (
        "openai/whisper-tiny",
        [*TOKENIZER, "generation_config.json", "preprocessor_config.json"],
        {"encoder_model": "whisper-encoder", "decoder_model_merged": "whisper-decoder"},
    ),
}


def lay_out(catalogue: Path, root: Path) -> None:
    for name, (repository, files, models) in LAYOUTS.items():
        (root / name / "onnx").mkdir(parents=True)
        for file in ["config.json", *files]:
            download(repository, file, root / name / file)
        for stem, model in models.items():
            (root / name / "onnx" / f"{stem}.onnx").symlink_to(ensure(catalogue / model))
    export_with_optimum(SENTIMENT, "text-classification", MODEL, root / "sentiment/onnx")
    # Its repository has only the vocabulary, from which this makes the tokenizer's own file.
    AutoTokenizer.from_pretrained(SENTIMENT).save_pretrained(root / "sentiment")
    # This rewrites its settings in the present form, which is the one that Transformers.js reads.
    AutoImageProcessor.from_pretrained(root / "classifier").save_pretrained(root / "classifier")
    samples.photo("chelsea.png").save(root / "cat.png")
    samples.speech().tofile(root / "speech.f32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path, help="the folder of the catalogue's models")
    parser.add_argument("root", type=Path, help="the folder to make, which appears only when whole")
    arguments = parser.parse_args()
    partial = arguments.root.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    lay_out(arguments.catalogue, partial)
    partial.rename(arguments.root)


if __name__ == "__main__":
    main()
