"""The real models that Weft is checked and timed on.

recipes.json gives each model's recipe: a function that writes model.onnx into the folder it is
given and returns the `Suite` to run on it. Recipes are imported on demand, since most of them
need libraries that take seconds to load.
"""

import importlib
import json
import shutil
from pathlib import Path

from catalogue.suite import MANIFEST, MODEL, write_suite

RECIPES: dict[str, str] = json.loads(Path(__file__).with_name("recipes.json").read_text())


def ensure(folder: Path) -> Path:
    """Builds the model that `folder` is named after, unless it is there, and gives its file."""
    if not (folder / MANIFEST).exists():
        print(f"Preparing {folder.name} in {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        module, function = RECIPES[folder.name].split(".")
        recipe = getattr(importlib.import_module(f"catalogue.{module}"), function)
        write_suite(folder, recipe(folder))
    return folder / MODEL
