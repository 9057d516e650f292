"""Fourier transforms, windows and mel filters. NumPy is the oracle for the transforms."""

from typing import Any

import awkward
import numpy as np
from case import Array, Case, Value, cases

# Powers of two, mixed radices, the largest direct prime, and larger primes alone and as factors.
LENGTHS = (1, 2, 3, 4, 6, 7, 16, 20, 31, 37, 45, 74, 77, 101, 128, 400, 480, 514, 1031, 2048)


def as_complex(parts: Array) -> Array:
    wide = parts.astype(np.float64)
    return wide[..., 0] + 1j * wide[..., 1] if parts.shape[-1] == 2 else wide[..., 0]


def as_parts(values: Array, dtype: Any) -> Array:
    parts = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    return np.stack(parts, axis=-1).astype(dtype)


def expect(c: Case, spectrum: Array, terms: Array, dtype: Any) -> None:
    """Every element of a transform has all the samples of its own signal for terms."""
    c.expected = [as_parts(spectrum, dtype)]
    c.terms = [np.broadcast_to(terms[..., None], c.expected[0].shape)]


def samples(c: Case, shape: list[int], dtype: Any, is_awkward: bool) -> Value:
    if not is_awkward:
        return c.input(shape, dtype)
    return c.feed(awkward.data(c, shape, largest=30))


def any_dft(c: Case, is_awkward: bool) -> Value:
    c.opset = c.pick(17, 20)
    dtype = np.float32 if is_awkward else c.pick(np.float32, np.float32, np.float64, np.float16)
    inverse, onesided = c.chance(), c.chance()
    shape = c.shape(c.integer(1, 3), int(is_awkward), 3)
    axis = c.integer(0, len(shape) - 1)
    shape[axis] = max(int(c.run_rng.choice(LENGTHS)), 2)
    parts = (2 if inverse else 1) if onesided else c.pick(1, 2)
    x = samples(c, [*shape, parts], dtype, is_awkward)
    length = int(c.run_rng.choice(LENGTHS)) if c.chance() else None
    transforms: list[list[Any]] = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]]
    transform = transforms[inverse][onesided]
    signal = as_complex(c.feeds[x])
    # The first element of the transform of the magnitudes is their sum, scaled as the result is.
    terms = np.abs(transform(np.abs(signal), length, axis).take([0], axis))
    expect(c, transform(signal, length, axis), terms, dtype)

    inputs = [x, None if length is None else c.feed(length, c.pick(np.int32, np.int64))]
    named_axis = axis - c.pick(0, len(shape) + 1)
    if c.opset == 20:
        return c.op("DFT", *inputs, c.ints(named_axis), inverse=inverse, onesided=onesided)
    return c.op("DFT", *inputs, axis=named_axis, inverse=inverse, onesided=onesided)


@cases(40)
def dft(c: Case) -> Value:
    return any_dft(c, is_awkward=False)


@cases(12)
def awkward_dft(c: Case) -> Value:
    return any_dft(c, is_awkward=True)


def any_stft(c: Case, is_awkward: bool) -> Value:
    length, step = c.pick(*LENGTHS), c.integer(1, 160)
    parts = c.pick([], [1], [2])
    onesided = parts != [2] and c.chance()
    shape = [c.dim(int(is_awkward), 3), length + c.dim(1, 500) - 1, *parts]
    x = samples(c, shape, np.float32, is_awkward)
    window = c.rng.random(length).astype(np.float32) if c.chance(0.7) else None
    if is_awkward and window is not None:
        window[awkward.span(c.rng, length)] = 0

    signal = as_complex(c.feeds[x] if parts else c.feeds[x][..., None])
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, axis=1)[:, ::step]
    frames = frames * (1 if window is None else window)
    spectrum = np.fft.fft(frames)[..., : length // 2 + 1 if onesided else length]
    expect(c, spectrum, np.abs(frames).sum(axis=-1, keepdims=True), np.float32)
    return c.op(
        "STFT",
        x,
        c.ints(step),
        None if window is None else c.either(window),
        c.ints(length) if window is None or c.chance() else None,
        onesided=onesided,
    )


@cases(16)
def stft(c: Case) -> Value:
    return any_stft(c, is_awkward=False)


@cases(12)
def awkward_stft(c: Case) -> Value:
    return any_stft(c, is_awkward=True)


@cases(3)
def windows(c: Case) -> list[Value]:
    size = c.feed(c.dim(2, 50), c.pick(np.int32, np.int64))
    return [
        c.op(f"{name}Window", size, periodic=c.chance(), output_datatype=c.pick(None, 11))
        for name in ("Hann", "Hamming", "Blackman")
    ]


@cases(6)
def mel_weights(c: Case) -> Value:
    rate = c.pick(8000, 16000, 44100)
    return c.op(
        "MelWeightMatrix",
        c.feed(c.dim(1, 80), np.int64),
        c.ints(c.pick(16, 400, 512)),
        c.ints(rate),
        c.constant(c.pick(0, 21, 130), np.float32),
        c.constant(rate * c.pick(0.3, 0.5), np.float32),
    )
