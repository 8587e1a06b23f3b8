"""Recurrent layers, variables, branches and loops, against LiteRT."""

from dataclasses import replace
from typing import Any

import pytest
from tflite_cases import RELU, TANH
from tflite_files import (
    OPTIMIZED,
    Graph,
    Op,
    Tensor,
    affine,
    check,
    constant,
    fed,
    options,
    quantized,
    symmetric,
    table,
    variable,
    weight,
    x,
)

BATCH, STEPS, FEATURES, CELLS = 2, 5, 3, 4
FLAVORS = [
    "",
    "coupled",
    "peepholes",
    "coupled peepholes projection",
    "projection",
    "normalized peepholes projection",
    "normalized coupled",
]


def sequence(time_major: bool, features: int = FEATURES) -> Tensor:
    return x(STEPS, BATCH, features) if time_major else x(BATCH, STEPS, features)


def gates(flavor: str, *shape: int) -> list[Tensor | None]:
    return [None if "coupled" in flavor else weight(*shape), *(weight(*shape) for _ in range(3))]


def lstm_parts(flavor: str) -> tuple[list[Tensor | None], list[Tensor]]:
    """One direction's weights, and its state."""
    width = 6 if "projection" in flavor else CELLS
    peepholes = gates(flavor, CELLS)[:3] if "peepholes" in flavor else [None] * 3
    projection = [weight(width, CELLS), weight(width)] if "projection" in flavor else [None] * 2
    weights = [*gates(flavor, CELLS, FEATURES), *gates(flavor, CELLS, width), *peepholes]
    return [*weights, *gates(flavor, CELLS), *projection], [
        variable(BATCH, width),
        variable(BATCH, CELLS),
    ]


def lstm_inputs(flavor: str, given: Tensor) -> list[Tensor | None]:
    weights, state = lstm_parts(flavor)
    return [
        given,
        *weights,
        *state,
        *(gates(flavor, CELLS) if "normalized" in flavor else [None] * 4),
    ]


CLIPPED: dict[str, Any] = {"fusedActivationFunction": TANH, "cellClip": 0.7, "projClip": 0.5}


@pytest.mark.parametrize("flavor", FLAVORS)
def test_lstm_step(flavor: str) -> None:
    check(
        Graph(Op("LSTM", lstm_inputs(flavor, x(BATCH, FEATURES)), options("LSTM", **CLIPPED))),
        runs=3,
    )


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("flavor", FLAVORS)
def test_lstm_sequence(flavor: str, time_major: bool) -> None:
    settings = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **CLIPPED)
    check(
        Graph(
            Op("UNIDIRECTIONAL_SEQUENCE_LSTM", lstm_inputs(flavor, sequence(time_major)), settings)
        ),
        runs=2,
    )


@pytest.mark.parametrize("flavor", FLAVORS[:5])
def test_integer_lstm(flavor: str) -> None:
    inputs = lstm_inputs(flavor, sequence(False))
    inputs[0] = quantized(inputs[0], **affine(-2, 3, "int8"))
    hidden, result = (
        affine(-1, 1, "int8"),
        affine(-1, 1.2, "int8") if "projection" in flavor else affine(-1, 1, "int8"),
    )
    for place in [*range(1, 12), 16]:
        inputs[place] = inputs[place] and symmetric(
            inputs[place], "int16" if 9 <= place < 12 else "int8"
        )
    for place, filters, scale in [
        *((12 + i, 1 + i, inputs[0].scale) for i in range(4)),
        (17, 16, hidden["scale"]),
    ]:
        inputs[place] = inputs[place] and quantized(
            inputs[place], "int32", scale * inputs[filters].scale
        )
    inputs[18] = replace(inputs[18], **result)
    inputs[19] = replace(inputs[19], dtype="int16", scale=2.0**-12)
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=7.0)
    intermediates = [*(Tensor(shape=[0]) for _ in range(4)), Tensor(shape=[0], **hidden)]
    check(
        Graph(
            Op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, settings, [Tensor(**result)], intermediates)
        ),
        steps=1,
        runs=2,
    )


# With the batch first, LiteRT's RNN forgets a backward input of its own, and its LSTM merges only
# one sample rightly. So those are compared with time first.
@pytest.mark.parametrize(
    ("time_major", "merges", "extra"),
    [
        (False, False, "none"),
        (True, True, "none"),
        (False, False, "weighted"),
        (True, True, "weighted"),
        (True, False, "backward"),
    ],
)
@pytest.mark.parametrize("kind", ["LSTM", "RNN"])
def test_both_directions(kind: str, time_major: bool, merges: bool, extra: str) -> None:
    second = None if extra == "none" else sequence(time_major)
    count = 8 if kind == "LSTM" else 2
    extras = [
        second,
        *(weight(CELLS, FEATURES) if extra == "weighted" else None for _ in range(count)),
    ]
    shared = {"timeMajor": time_major, "mergeOutputs": merges}
    if kind == "LSTM":
        (forward, first), (backward, last) = (
            lstm_parts("peepholes projection"),
            lstm_parts("projection"),
        )
        name, parts = "BIDIRECTIONAL_SEQUENCE_LSTM", [*forward, *backward, *first, *last]
        settings = options("BidirectionalSequenceLSTM", **shared, **CLIPPED)
    else:
        name, parts = "BIDIRECTIONAL_SEQUENCE_RNN", [*rnn_parts(), *rnn_parts()]
        settings = options("BidirectionalSequenceRNN", **shared, fusedActivationFunction=TANH)
    outputs = [Tensor() for _ in range(1 if merges else 2)]
    check(Graph(Op(name, [sequence(time_major), *parts, *extras], settings, outputs)), runs=2)


def rnn_parts() -> list[Tensor]:
    return [weight(CELLS, FEATURES), weight(CELLS, CELLS), weight(CELLS), variable(BATCH, CELLS)]


@pytest.mark.parametrize("activation", [0, RELU, TANH])
def test_rnn(activation: int) -> None:
    check(
        Graph(
            Op(
                "RNN",
                [x(BATCH, FEATURES), *rnn_parts()],
                options("RNN", fusedActivationFunction=activation),
            )
        ),
        runs=3,
    )
    for time_major in (False, True):
        settings = options("SequenceRNN", timeMajor=time_major, fusedActivationFunction=activation)
        check(
            Graph(
                Op("UNIDIRECTIONAL_SEQUENCE_RNN", [sequence(time_major), *rnn_parts()], settings)
            ),
            runs=2,
        )


@pytest.mark.parametrize("rank", [1, 2])
def test_svdf(rank: int) -> None:
    given, features, times, bias = (
        x(BATCH, FEATURES),
        weight(6, FEATURES),
        weight(6, 4),
        weight(6 // rank),
    )
    settings = options("SVDF", rank=rank, fusedActivationFunction=RELU)
    check(Graph(Op("SVDF", [given, features, times, bias, variable(BATCH, 24)], settings)), runs=6)

    state = variable(BATCH, 24, **affine(-64, 64, "int16"))
    times = quantized(times, "int16", 1e-3)
    inputs = [
        quantized(given, **affine(-2, 3, "int8")),
        symmetric(features),
        times,
        quantized(bias, "int32", state.scale * times.scale),
        state,
    ]
    check(Graph(Op("SVDF", inputs, settings, [Tensor(**affine(0, 4, "int8"))])), steps=1, runs=6)


def call(name: str, *inputs: Tensor, gives: str = "float32") -> Op:
    return Op(name, inputs, None, [Tensor(gives, inputs[0].shape)])


def handle(name: str) -> Op:
    return Op(
        "VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), [Tensor("resource")]
    )


def accumulate(where: Tensor, amount: Tensor) -> list[Op]:
    read = Op("READ_VARIABLE", [where], None, [Tensor(shape=[3])])
    total = call("ADD", read.outputs[0], amount)
    return [read, total, Op("ASSIGN_VARIABLE", [where, total.outputs[0]], None, [])]


def initializer() -> Graph:
    total = handle("total")
    return Graph(total, Op("ASSIGN_VARIABLE", [total.outputs[0], weight(3)], None, []))


def call_once(subgraph: int) -> Op:
    return Op("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=subgraph), [])


def test_a_resource_variable_starts_from_its_initializer() -> None:
    total = handle("total")
    ops = accumulate(total.outputs[0], x(3))
    check(Graph(call_once(1), total, *ops, outputs=ops[1].outputs), initializer(), runs=3)


@pytest.mark.parametrize("condition", [False, True])
def test_a_branch(condition: bool) -> None:
    choice = Op(
        "IF",
        [fed([condition]), x(3), weight(3)],
        options("If", thenSubgraphIndex=1, elseSubgraphIndex=2),
        [Tensor(shape=[3])],
    )
    check(Graph(choice), Graph(call("ADD", x(3), x(3))), Graph(call("MUL", x(3), x(3))))


@pytest.mark.parametrize("condition", [False, True])
def test_a_branch_assigns_a_variable_only_when_taken(condition: bool) -> None:
    total, inner, amount, unused = handle("total"), handle("total"), x(3), x(3)
    choice = Op(
        "IF",
        [fed([condition]), x(3)],
        options("If", thenSubgraphIndex=1, elseSubgraphIndex=2),
        [Tensor(shape=[3])],
    )
    read = Op("READ_VARIABLE", total.outputs, None, [Tensor(shape=[3])])
    adds = Graph(inner, *accumulate(inner.outputs[0], amount), call("NEG", amount))
    check(
        Graph(call_once(3), total, choice, read),
        adds,
        Graph(call("ABS", unused)),
        initializer(),
        runs=3,
    )


@pytest.mark.parametrize("give", [fed, constant])
@pytest.mark.parametrize("trips", [0, 1, 4])
@pytest.mark.parametrize("grows", [False, True])
def test_a_loop(grows: bool, trips: int, give: Any) -> None:
    def carried() -> list[Tensor]:
        return [
            Tensor("int32"),
            Tensor("int32"),
            Tensor(shape=[3], fields={"shapeSignature": [-1]}),
            Tensor(shape=[1]),
        ]

    count, limit, values, factor = inputs = carried()
    step = call("ADD", count, constant(1), gives="int32")
    work = call("CONCATENATION" if grows else "MUL", values, factor)
    work.options = options("Concatenation") if grows else None
    body = Graph(step, work, inputs=inputs, outputs=[*step.outputs, limit, *work.outputs, factor])
    tested = carried()
    condition = Graph(call("LESS", *tested[:2], gives="bool"), inputs=tested)
    settings = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    loop = Op("WHILE", [constant(0), give(trips), x(3), weight(1)], settings, carried())
    check(Graph(loop, outputs=loop.outputs[::2]), condition, body)


def test_a_loop_assigns_a_variable_through_a_handle() -> None:
    def carried() -> list[Tensor]:
        return [Tensor("int32"), Tensor("resource")]

    count, where = inputs = carried()
    step = call("SUB", count, constant(1), gives="int32")
    body = Graph(step, *accumulate(where, weight(3)), inputs=inputs, outputs=[*step.outputs, where])
    tested = carried()
    condition = Graph(call("GREATER", tested[0], constant(0), gives="bool"), inputs=tested)
    total = handle("total")
    loop = Op(
        "WHILE",
        [fed(3), *total.outputs],
        options("While", condSubgraphIndex=1, bodySubgraphIndex=2),
        carried(),
    )
    read = Op("READ_VARIABLE", total.outputs, None, [Tensor(shape=[3])])
    check(Graph(call_once(3), total, loop, read), condition, body, initializer(), runs=2)


def test_a_composite_runs_its_decomposition() -> None:
    settings = table(
        "StableHLOCompositeOptions",
        name="my.product",
        decompositionSubgraphIndex=1,
        compositeAttributes=[0],
    )
    op = Op("STABLEHLO_COMPOSITE", [x(3), x(3)], settings, [Tensor(shape=[3])])
    check(Graph(op), Graph(call("MUL", x(3), x(3))), kernels=OPTIMIZED)
