"""Files from huggingface.co."""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download


def download(repository: str, file: str, destination: Path) -> None:
    """Copies one file of a repository to `destination`."""
    shutil.copyfile(hf_hub_download(repository, file), destination)
