"""Ops that make, reshape, pick and place elements."""

import numpy as np
from onnx import numpy_helper

from benchmarks.operators.case import (
    MAP,
    Case,
    Operand,
    bools,
    floats,
    given,
    integers,
    literal,
    weights,
)

X = floats(*MAP)
MATRIX = floats(512, 512)
BORDER = literal([0, 0, 3, 3, 0, 0, 3, 3])
# Without a reduction, no two updates may land on one element.
SHUFFLED = Operand(lambda random: random.random((512, 512)).argsort(axis=1)[:, :128].copy())
DISTINCT_ROWS = Operand(lambda random: random.permutation(2048)[:512, None])
POOLED_INDICES = Operand(lambda _: np.arange(0, 64**3, 4).reshape(1, 64, 32, 32))

CASES = [
    Case("Constant", value=numpy_helper.from_array(np.ones(MAP, "f"))),
    Case("ConstantOfShape", given(MAP)),
    Case("EyeLike", MATRIX),
    Case("Range", given(0), given(100000), given(1)),
    Case("Range/float", given(0, "f"), given(1000, "f"), given(2**-7, "f")),
    Case("OneHot", integers(512, high=500), literal(500), literal([0, 1], "f")),
    Case("Shape", X),
    Case("Size", X),
    Case("Reshape", X, literal([64, -1])),
    Case("Flatten", X),
    Case("Squeeze", X, literal([0])),
    Case("Unsqueeze", X, literal([2])),
    Case("Expand", floats(64, 1, 64), literal(MAP)),
    Case("Expand/int64", integers(1, 512, high=9), literal([256, 512])),
    Case("Tile", floats(128, 128), literal([4, 4])),
    Case("Transpose", floats(750, 550)),
    Case("Transpose/heads", floats(4, 128, 12, 64), perm=[0, 2, 1, 3]),
    Case("Transpose/to_pixels", floats(3, 360, 640), perm=[1, 2, 0]),
    Case("Transpose/from_pixels", integers(720, 1280, 3, high=256, dtype="uint8"), perm=[2, 0, 1]),
    Case("Transpose/int64", integers(400, 400, high=99)),
    Case("DepthToSpace", X, blocksize=2),
    Case("DepthToSpace/crd", floats(1, 48, 80, 80), blocksize=4, mode="CRD"),
    Case("SpaceToDepth", X, blocksize=2),
    Case("Concat", X, X, axis=1),
    Case("Concat/rows_of_4", *[floats(20000, 4)] * 3, axis=1),
    Case("Split", X, outputs=2, num_outputs=2, axis=1),
    Case("Split/last_axis", floats(128, 2304), outputs=3, num_outputs=3, axis=-1),
    Case("DynamicSlice", X, given([8]), given([40]), literal([1]), opset=9),
    Case("Slice", X, literal([4, 4]), literal([60, 60]), literal([2, 3])),
    Case("Slice/steps", X, literal([0, 0]), literal([64, 64]), literal([2, 3]), literal([2, 2])),
    Case("Slice/reversed", MATRIX, literal([-1]), literal([-999]), literal([1]), literal([-1])),
    *(
        Case(f"Pad/{mode}", X, BORDER, mode=mode)
        for mode in ["constant", "edge", "reflect", "wrap"]
    ),
    Case("CenterCropPad", floats(360, 480, 3), literal([400, 400, 3])),
    Case("Trilu", MATRIX),
    Case("ReverseSequence", floats(128, 16, 128), integers(16, low=1, high=129)),
    Case("Gather/embedding", weights(8000, 384), integers(4, 128, high=8000)),
    Case("Gather/columns", MATRIX, integers(512, high=512), axis=1),
    Case("Gather/table", floats(256), integers(*MAP, high=256)),
    Case("Gather/int64", integers(5000, 3, high=99), integers(20000, high=5000)),
    Case("GatherElements", MATRIX, integers(512, 512, high=512), axis=1),
    Case("GatherElements/axis_0", MATRIX, integers(512, 512, high=512)),
    Case("GatherND", MATRIX, integers(50000, 2, high=512)),
    Case("GatherND/rows", floats(8, 512, 128), integers(8, 256, 1, high=512), batch_dims=1),
    Case("Scatter", MATRIX, SHUFFLED, floats(512, 128), opset=10, axis=1),
    Case("ScatterElements", MATRIX, SHUFFLED, floats(512, 128), axis=1),
    Case("ScatterElements/add", MATRIX, integers(512, 512, high=512), MATRIX, reduction="add"),
    Case("ScatterND", floats(2048, 128), DISTINCT_ROWS, floats(512, 128)),
    Case("ScatterND/max", MATRIX, integers(50000, 2, high=512), floats(50000), reduction="max"),
    Case("TensorScatter", floats(2, 8, 256, 64), floats(2, 8, 1, 64), given([7, 90]), opset=24),
    Case("MaxUnpool", floats(1, 64, 32, 32), POOLED_INDICES, kernel_shape=[2, 2], strides=[2, 2]),
    Case("Compress", floats(100000), bools(100000)),
    Case("Compress/rows", floats(8400, 84), bools(8400), axis=0),
    Case("NonZero", bools(256, 256)),
    Case("NonZero/float", floats(100000)),
    Case("Unique", integers(20000, high=1000), outputs=4),
    Case("Unique/rows", integers(2000, 3, high=10), outputs=4, axis=0),
]
