// Compares sounds whose phases differ, as a vocoder's do after the smallest change in rounding.

const FRAME = 512;
const BINS = FRAME / 2 + 1;

/** Keeps the level of digital silence finite. */
const FLOOR = 1e-5;

/** The Hann-windowed cosine and sine of each frequency. */
function makeBasis() {
  /** @type {(wave: (angle: number) => number, bin: number) => Float64Array} */
  const windowed = (wave, bin) =>
    Float64Array.from({ length: FRAME }, (_, i) => {
      const angle = (2 * Math.PI * i) / FRAME;
      return wave(bin * angle) * Math.sin(angle / 2) ** 2;
    });
  return Array.from({ length: BINS }, (_, bin) =>
    [Math.cos, Math.sin].map((wave) => windowed(wave, bin)),
  );
}

/**
 * The level of each frequency in each whole frame, in decibels.
 * @param {Float64Array} sound
 */
function levels(sound) {
  const basis = makeBasis();
  const frames = Array.from({ length: Math.floor(sound.length / FRAME) }, (_, index) =>
    sound.subarray(index * FRAME, (index + 1) * FRAME),
  );
  return frames.flatMap((frame) =>
    basis.map((waves) => {
      const parts = waves.map((wave) => wave.reduce((sum, w, i) => sum + w * Number(frame[i]), 0));
      return 20 * Math.log10(Math.hypot(...parts) + FLOOR);
    }),
  );
}

/**
 * The mean difference between the spectrograms of two equally long sounds, in decibels.
 * @param {Float64Array} left
 * @param {Float64Array} right
 */
export function spectralDistance(left, right) {
  const others = levels(right);
  const gaps = levels(left).map((level, index) => Math.abs(level - Number(others[index])));
  return gaps.reduce((sum, gap) => sum + gap, 0) / gaps.length;
}
