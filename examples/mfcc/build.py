"""Writes a keyword spotter's front end: 16-bit samples at 16 kHz in, MFCC features out.

    python build.py mfcc.onnx

A classifier's nodes would follow in the same graph.
"""

import sys

import onnx
import onnx.parser

# A window of 30 ms, every 20 ms.
GRAPH = """
<ir_version: 10, opset_import: ["": 21, "ai.weft": 1]>
front_end (int16[samples] pcm) => (float[frames, 13] features)
<float full_scale = {32768}>
{
    levels = Cast<to = 1>(pcm)
    signal = Div(levels, full_scale)
    power = ai.weft.AudioSpectrogram<window_size = 480, stride = 320>(signal)
    features = ai.weft.MFCC<sample_rate = 16000.0, dct_coefficient_count = 13>(power)
}
"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(GRAPH), sys.argv[1])
