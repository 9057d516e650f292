"""Strings: joining, splitting, letter case, regular expressions, tokens and n-grams."""

import itertools
import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from case import Case, Shape, Value, cases

LETTERS = "aaabbAB1_ -.\né中"
ATOMS = (
    *("a", "a", "b", "B", "é", "中", " ", ".", r"\.", r"\n", r"\x61", r"\x{4E2D}", r"\142", "{"),
    *(r"\d", r"\w", r"\s", r"\W", r"\S", r"\D", "[ab]", "[^a]", "[a-z]", r"[^\w ]", r"[\W1]"),
    *("[]a]", "[a-]", "[[:alpha:]]", "[[:^lower:]1]", "[[:punct:][:space:]]", r"\Qa.\E"),
    *(r"\pN", r"\PZ", r"\p{^Z}", r"\P{^P}", r"[^a\p{Z}\p{N}]"),
)
ASSERTIONS = ("^", "$", r"\b", r"\A", r"\z")
REPEATS = ("", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,3}", "{2,}", "{0,}", "{0}")


def texts(c: Case, shape: Shape, letters: Sequence[str] = LETTERS, longest: int = 8) -> Value:
    words = [
        "".join(c.run_rng.choice(list(letters), c.run_rng.integers(0, longest, endpoint=True)))
        for _ in range(math.prod(shape))
    ]
    return c.feed(np.array(words, dtype=object).reshape(shape))


def pattern(c: Case, depth: int = 2) -> str:
    def piece() -> str:
        if c.chance(0.1):
            return c.pick(*ASSERTIONS)
        if depth and c.chance(0.3):
            opening = c.pick("(", "(?:", "(?i:", "(?s:", "(?m:", "((?i)")
            return f"{opening}{pattern(c, depth - 1)}){c.pick(*REPEATS)}"
        return c.pick(*ATOMS) + c.pick(*REPEATS)

    sequences = range(c.pick(1, 1, 2, 3))
    return "|".join("".join(piece() for _ in range(c.integer(1, 3))) for _ in sequences)


@cases(4)
def concat(c: Case) -> Value:
    shape = c.shape(c.integer(0, 3), high=4)
    return c.op("StringConcat", texts(c, c.broadcastable(shape)), texts(c, c.broadcastable(shape)))


@cases(10)
def split(c: Case) -> list[Value]:
    x = texts(c, c.shape(c.integer(1, 2), high=5), "ab -é", 12)
    delimiter = c.pick(None, "", " ", "-", "ab", "é")
    return c.multi("StringSplit", 2, x, delimiter=delimiter, maxsplit=c.pick(None, 0, 1, 3))


@cases(8)
def normalize(c: Case) -> Value:
    x = texts(c, [*c.pick([], [1]), c.dim(1, 30)], "aAéÉЖ", 2)
    stop_words = c.pick([], ["a", "Éa", "ж", "", "AA"])
    is_sensitive, action = c.chance(), c.pick("NONE", "LOWER", "UPPER")
    # onnxruntime's answer depends on the locales that the machine has.
    fold = str if is_sensitive else str.lower
    changes: dict[str, Callable[[str], str]] = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}
    change = changes[action]
    kept = [change(word) for word in c.feeds[x].flat if fold(word) not in map(fold, stop_words)]
    c.expected = [np.array(kept or [""], dtype=object).reshape(*c.feeds[x].shape[:-1], -1)]
    return c.op(
        "StringNormalizer",
        x,
        stopwords=stop_words or None,
        is_case_sensitive=is_sensitive,
        case_change_action=action,
    )


@cases(1)
def every_letter(c: Case) -> list[Value]:
    """Every character of the planes that have cases, but those that map to several."""
    codes = itertools.chain(range(1, 0xD800), range(0xE000, 0x20000))
    letters = [s for s in map(chr, codes) if len(s.lower()) == len(s.upper()) == 1]
    letters = letters[c.run :: 4]
    x = c.feed(["".join(letters)], object)
    changes = (str.lower, str.upper)
    c.expected = [np.array(["".join(map(change, letters))], dtype=object) for change in changes]
    return [c.op("StringNormalizer", x, case_change_action=way) for way in ("LOWER", "UPPER")]


@cases(1)
def every_category(c: Case) -> list[Value]:
    """The characters on both sides of each change of category."""
    codes = itertools.chain(range(1, 0xD800), range(0xE000, 0x110000))
    runs = itertools.groupby(map(chr, codes), lambda s: unicodedata.category(s)[0])
    edges = [(kind, s) for kind, (first, *rest) in runs for s in [first, *rest[-1:]]]
    x = c.feed([s for _, s in edges], object)
    c.expected = [np.array([kind == wanted for kind, _ in edges]) for wanted in "LMNPSZ"]
    return [c.op("RegexFullMatch", x, pattern=rf"\p{wanted}") for wanted in "LMNPSZ"]


@cases(10)
def full_match(c: Case) -> list[Value]:
    x = texts(c, [c.dim(100, 150)], longest=4)
    return [c.op("RegexFullMatch", x, pattern=pattern(c)) for _ in range(12)]


@cases(16)
def tokenize(c: Case) -> list[Value]:
    x = texts(c, c.shape(c.integer(1, 2), low=1, high=5), longest=20)
    # A last letter keeps a pattern from matching nothing, past which onnxruntime reads too far.
    patterns = [f"(?:{pattern(c, 1)}){c.pick('a', '.', '[ -]')}" for _ in range(3)]
    ways: list[dict[str, Any]] = [
        {"tokenexp": c.pick(patterns[0], "[a-zA-Z0-9_]+", r"\b\w\w+\b"), "mincharnum": c.size()},
        {"separators": c.pick(patterns[1:], [" ", r"\.", "-+"]), "mincharnum": c.pick(1, 2)},
        {**c.pick({"tokenexp": "."}, {"separators": [""]}), "mincharnum": 1},
    ]
    return [
        c.op("com.microsoft:Tokenizer", x, mark=c.chance(), pad_value="#", **way) for way in ways
    ]


@cases(14)
def tfidf(c: Case) -> Value:
    longest = c.integer(1, 3)
    starts: list[int] = []
    pool: list[int] = []
    count = 0
    for length in range(1, longest + 1):
        grams = list(itertools.product(range(4), repeat=length))
        chosen = c.rng.permutation(grams)[: c.integer(1, len(grams))]
        starts.append(len(pool))
        pool += chosen.flatten().tolist()
        count += len(chosen)
    tokens = c.run_rng.integers(0, 5, [*c.shape(c.integer(0, 1), low=1), c.dim(1, 30)])
    has_strings = c.chance()
    return c.op(
        "TfIdfVectorizer",
        c.feed(tokens.astype(str), object) if has_strings else c.feed(tokens, np.int32),
        mode=c.pick("TF", "IDF", "TFIDF"),
        min_gram_length=c.integer(1, longest),
        max_gram_length=longest,
        max_skip_count=c.integer(0, 3),
        ngram_counts=starts,
        ngram_indexes=c.rng.permutation(count).tolist(),
        weights=c.pick(None, c.rng.random(count).tolist()),
        pool_strings=[str(token) for token in pool] if has_strings else None,
        pool_int64s=None if has_strings else pool,
    )
