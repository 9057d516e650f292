"""Writes the first inputs for npy_fuzz into the folder that it is given."""

import itertools
import sys
from pathlib import Path

import numpy as np

DTYPES = ["<f4", ">f2", ">i8", "u1", "?", "<U2", ">U1", "S3"]
SHAPES = [(), (0, 2), (2, 3), (2, 1, 2)]

if __name__ == "__main__":
    for index, (dtype, shape) in enumerate(itertools.product(DTYPES, SHAPES)):
        array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
        with Path(sys.argv[1], f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, array.T if index % 3 else array, (index % 3 + 1, 0))
