"""Convolutions, pools, resampling and signals."""

from typing import Any

import numpy as np

from benchmarks.operators.case import MAP, Case, Operand, floats, given, literal, weights

X = floats(*MAP)
SMALL = floats(1, 32, 40, 40)
PHOTO = floats(1, 3, 360, 640)
VOLUME = floats(1, 16, 8, 28, 28)
SOUND = floats(1, 64, 2000)
TWICE = literal([1, 1, 2, 2], "f")
THUMBNAIL = literal([1, 3, 224, 224])
GRID = floats(1, 40, 40, 2)
PADDED = [1, 1, 1, 1]
HALVING: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": PADDED}


def regions(count: int, batch_column: bool = False) -> Operand:
    """Corners in a map of 40 by 40."""
    low, high = np.array([[0, 0, 0, 20, 20], [0, 18, 18, 39, 39]])[:, 0 if batch_column else 1 :]
    return Operand(lambda random: random.uniform(low, high, (count, len(low))).astype("f"))


CASES = [
    Case("Conv", floats(1, 64, 28, 28), weights(64, 64, 3, 3), weights(64), pads=PADDED),
    Case("Conv/1x1", floats(1, 256, 28, 28), weights(128, 256, 1, 1)),
    Case("Conv/stem", floats(1, 3, 224, 224), weights(32, 3, 7, 7), strides=[2, 2], pads=[3] * 4),
    Case("Conv/patches", floats(1, 3, 224, 224), weights(192, 3, 16, 16), strides=[16, 16]),
    Case("Conv/grouped", floats(1, 128, 28, 28), weights(128, 4, 3, 3), group=32, pads=PADDED),
    Case("Conv/depthwise", X, weights(64, 1, 3, 3), group=64, pads=PADDED),
    Case("Conv/depthwise_7x7", floats(1, 96, 28, 28), weights(96, 1, 7, 7), group=96, pads=[3] * 4),
    Case("Conv/blur", floats(1, 3, 256, 256), weights(3, 1, 5, 5), group=3, pads=[2] * 4),
    Case("Conv/one_channel", floats(1, 1, 512, 512), weights(1, 1, 5, 5), pads=[2] * 4),
    Case("Conv/dilated", SMALL, weights(64, 32, 3, 3), dilations=[6, 6], pads=[6] * 4),
    Case("Conv/variable_weights", SMALL, floats(64, 32, 3, 3)),
    Case("Conv/1d", SOUND, weights(64, 64, 7), pads=[3, 3]),
    Case("Conv/1d_depthwise", SOUND, weights(64, 1, 15), group=64, pads=[7, 7]),
    Case("Conv/3d", VOLUME, weights(16, 16, 3, 3, 3), pads=[1] * 6),
    Case("ConvTranspose", SMALL, weights(32, 32, 4, 4), strides=[2, 2], pads=PADDED),
    Case("ConvTranspose/2x2", SMALL, weights(32, 32, 2, 2), strides=[2, 2]),
    Case("ConvTranspose/depthwise", SMALL, weights(32, 1, 4, 4), group=32, strides=[2, 2]),
    Case("ConvTranspose/1d", floats(1, 128, 200), weights(128, 64, 16), strides=[8], pads=[4, 4]),
    Case("ConvTranspose/3d", VOLUME, weights(16, 8, 2, 2, 2), strides=[2, 2, 2]),
    Case("DeformConv", SMALL, weights(32, 32, 3, 3), floats(1, 18, 40, 40), pads=PADDED),
    Case("CausalConvWithState", floats(1, 512, 128), weights(512, 1, 4), opset=27, outputs=2),
    Case("Col2Im", floats(1, 144, 1600), literal([40, 40]), literal([3, 3]), pads=PADDED),
    Case("MaxPool", X, **HALVING),
    Case("MaxPool/2x2", X, kernel_shape=[2, 2], strides=[2, 2]),
    Case("MaxPool/indices", X, outputs=2, kernel_shape=[2, 2], strides=[2, 2]),
    Case("MaxPool/1d", SOUND, kernel_shape=[3], strides=[2]),
    Case("MaxPool/3d", VOLUME, kernel_shape=[2, 2, 2], strides=[2, 2, 2]),
    Case("AveragePool", X, **HALVING),
    Case("AveragePool/same", floats(1, 192, 35, 35), kernel_shape=[3, 3], pads=PADDED),
    Case("AveragePool/1d", SOUND, kernel_shape=[4], strides=[4]),
    Case("LpPool", SMALL, **HALVING),
    *(Case(f"Global{kind}Pool", floats(4, 1280, 7, 7)) for kind in ["Average", "Max", "Lp"]),
    *(
        Case(f"Resize/{mode}", SMALL, None, TWICE, mode=mode)
        for mode in ["nearest", "linear", "cubic"]
    ),
    Case("Resize/nearest_down", PHOTO, None, None, THUMBNAIL),
    Case("Resize/linear_down", PHOTO, None, None, THUMBNAIL, mode="linear"),
    Case("Resize/antialias", PHOTO, None, None, THUMBNAIL, mode="linear", antialias=1),
    Case(
        "Resize/align_corners",
        floats(1, 21, 33, 33),
        None,
        None,
        literal([1, 21, 129, 129]),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    Case(
        "Resize/pixels",
        floats(1, 360, 640, 3),
        None,
        None,
        literal([1, 224, 224, 3]),
        mode="linear",
    ),
    Case("Resize/3d", floats(1, 4, 8, 28, 28), None, literal([1, 1, 2, 2, 2], "f"), mode="linear"),
    Case("Upsample", SMALL, TWICE, opset=9),
    *(
        Case(f"GridSample/{mode}", SMALL, GRID, mode=mode)
        for mode in ["nearest", "linear", "cubic"]
    ),
    Case("GridSample/3d", VOLUME, floats(1, 8, 14, 14, 3), padding_mode="border"),
    Case("AffineGrid", floats(4, 2, 3), literal([4, 3, 128, 128])),
    Case(
        "RoiAlign",
        SMALL,
        regions(50),
        given([0] * 50),
        output_height=7,
        output_width=7,
        sampling_ratio=2,
    ),
    Case("RoiAlign/adaptive", SMALL, regions(50), given([0] * 50), output_height=7, output_width=7),
    Case("MaxRoiPool", SMALL, regions(50, batch_column=True), pooled_shape=[7, 7]),
    Case("DFT", floats(64, 512, 1), onesided=1),
    Case("DFT/inverse", floats(64, 512, 2), inverse=1),
    Case("DFT/400", floats(16, 400, 1)),
    Case("DFT/long", floats(1, 16384, 2)),
    Case("STFT", floats(1, 16000, 1), literal(256), weights(512)),
    *(Case(f"{kind}Window", given(2048)) for kind in ["Blackman", "Hamming", "Hann"]),
    Case("MelWeightMatrix", given(80), given(512), given(16000), given(0, "f"), given(8000, "f")),
]
