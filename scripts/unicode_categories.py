"""Prints the table of src/ops/text/unicode_category.c, from Python's Unicode database."""

import itertools
import sys
import unicodedata

CATEGORIES = "LMNPSZC"
LONGEST_RUN = 0xFFFF >> 3


def entries() -> list[int]:
    kinds = (unicodedata.category(chr(code))[0] for code in range(sys.maxunicode + 1))
    runs = [(CATEGORIES.index(kind), len(list(run))) for kind, run in itertools.groupby(kinds)]
    # The last run is of the category that a character past the table has anyway.
    return [
        min(left, LONGEST_RUN) << 3 | category
        for category, length in runs[:-1]
        for left in range(length, 0, -LONGEST_RUN)
    ]


if __name__ == "__main__":
    print(f"// Unicode {unicodedata.unidata_version}")
    print(", ".join(map(str, entries())))
