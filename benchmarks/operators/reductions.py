"""Reductions, scans, norms, losses and rankings."""

from benchmarks.operators.case import MAP, Case, Operand, floats, integers, literal, weights

X = floats(*MAP)
ROWS = floats(512, 768, low=0.9, high=1.1)
LONGS = integers(512, 512, high=1000)
LOGITS = floats(256, 1000, low=-5, high=5)
LABELS = integers(256, high=1000)
CHANNELS = floats(64, low=0.5).fixed
LAST = literal([-1])
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def boxes(count: int) -> Operand:
    """Centres and sizes, in a picture of 640 pixels."""
    low, high = [0, 0, 20, 20], [640, 640, 200, 200]
    return Operand(lambda random: random.uniform(low, high, (1, count, 4)).astype("f"))


CASES = [
    *(Case(f"Reduce{kind}", ROWS, LAST) for kind in REDUCTIONS.split()),
    Case("ReduceSum/all", ROWS),
    Case("ReduceSum/axis_0", ROWS, literal([0])),
    Case("ReduceSum/rows_of_3", floats(100000, 3), LAST),
    Case("ReduceSum/int64", LONGS, LAST),
    Case("ReduceSum/float64", floats(512, 512, dtype="float64"), LAST),
    Case("ReduceMax/channels", X, literal([1])),
    Case("ReduceMax/int64", LONGS, LAST),
    Case("ReduceMean/spatial", X, literal([2, 3])),
    Case("ArgMax", floats(8, 32000), axis=1),
    Case("ArgMax/channels", floats(1, 21, 128, 128), axis=1),
    Case("ArgMax/int64", LONGS, axis=1),
    Case("ArgMin", ROWS, axis=1),
    *(Case(op, LOGITS) for op in ["Softmax", "LogSoftmax", "Hardmax"]),
    Case("Softmax/rows_of_10", floats(20000, 10)),
    Case("Softmax/channels", floats(1, 21, 128, 128), axis=1),
    Case("Softmax/one_row", floats(1, 150000)),
    Case("CumSum", ROWS, literal(1)),
    Case("CumSum/axis_0", ROWS, literal(0), exclusive=1, reverse=1),
    Case("CumSum/int64", LONGS, literal(1)),
    Case("CumProd", ROWS, literal(1), opset=26),
    Case("LogCumSumExp", floats(64, 1000), opset=29, axis=1),
    Case("BatchNormalization", X, *[CHANNELS] * 4),
    Case("InstanceNormalization", X, CHANNELS, CHANNELS),
    Case("GroupNormalization", X, CHANNELS, CHANNELS, num_groups=8),
    Case("LayerNormalization", floats(512, 768), weights(768), weights(768)),
    Case("RMSNormalization", ROWS, weights(768), opset=23),
    Case("LpNormalization", ROWS),
    Case("MeanVarianceNormalization", X),
    Case("LRN", floats(1, 96, 27, 27), size=5),
    Case("NegativeLogLikelihoodLoss", floats(4, 21, 64, 64), integers(4, 64, 64, high=21)),
    Case("SoftmaxCrossEntropyLoss", LOGITS, LABELS),
    Case("TopK/1_of_1000", LOGITS, literal([1]), outputs=2),
    Case("TopK/5_of_1000", LOGITS, literal([5]), outputs=2),
    Case("TopK/2_of_8", floats(4096, 8), literal([2]), outputs=2),
    Case("TopK/50_of_50000", floats(4, 50000), literal([50]), outputs=2),
    Case("TopK/1000_of_20000", floats(20000), literal([1000]), outputs=2),
    Case("TopK/all", floats(16, 1000), literal([1000]), outputs=2, largest=0),
    Case("TopK/int64_axis_0", LONGS, literal([5]), outputs=2, axis=0),
    Case(
        "NonMaxSuppression",
        boxes(1000),
        floats(1, 1, 1000),
        literal([1000]),
        literal([0.5], "f"),
        center_point_box=1,
    ),
    Case(
        "NonMaxSuppression/80_classes",
        boxes(8400),
        floats(1, 80, 8400),
        literal([100]),
        literal([0.5], "f"),
        literal([0.99], "f"),
        center_point_box=1,
    ),
]
