"""ONNX's own node tests, from the installed `onnx` package, through `ingot.backend`."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.test_case import TestCase as NodeCase
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import ingot
import ingot.backend

LEAST_SHARE = 0.99

# What Ingot may refuse. A model with any of these is out of scope.
EXCUSED_DOMAINS = {"ai.onnx.ml", "ai.onnx.preview.training", "ai.onnx.training"}
EXCUSED_OPS = re.compile(
    r"String.*|RegexFullMatch|Sequence.*|.*(To|From)Sequence|Optional.*"
    r"|Random.*|Bernoulli|Multinomial|ImageDecoder|TfIdfVectorizer"
)
EXCUSED_TYPES = re.compile(r"STRING|FLOAT[468]E.*|U?INT[24]")

# The cases whose expected values contradict the text of ONNX's operators, each with the reason.
CONTRADICTIONS = {
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "The node has no pads, yet it counts what ceil_mode overhangs as padding. ONNX Runtime "
        "does not, and nor did this case in onnx 1.21."
    ),
    r"test_dft_inverse(_opset19)?": (
        "Where the formula gives exactly 0, it expects NumPy's rounding error of 1.9e-7, to 1e-7."
    ),
    r"test_attention_4d_causal_fp16_expanded": (
        "The values come from a Softmax that rounds to float16 at each inner step. Rounding each "
        "node's exact result once, to its type, misses two of them by two steps."
    ),
}

# These were in onnx 1.21, and have been corrected since.
if tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24):
    CONTRADICTIONS |= {
        r"test_qlinearmatmul_[23]D_int8_float(16|32)": "It wraps, where the text saturates.",
        r"test_resize_downsample_scales_(linear|cubic)_align_corners": (
            "It aligns the corners of a fractional length, and not those of the resized tensor."
        ),
        r"test_maxunpool_export_with_output_shape": (
            "Its indices count through another shape than output_shape."
        ),
        r"test_attention_.*_qk_matmul_softcap": (
            "It caps after masking, which lets masked keys through. ONNX has since corrected the "
            "text of the same opset to cap first."
        ),
    }


def arrays(values: Any) -> list[Any]:
    return [
        numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
        for value in values
    ]


def load_model(case: NodeCase) -> onnx.ModelProto:
    """Older releases keep their cases in files, and newer ones build them in memory."""
    return case.model or onnx.load(Path(case.model_dir or "") / "model.onnx")


def data_sets(case: NodeCase) -> Iterator[tuple[list[Any], list[Any]]]:
    for inputs, outputs in case.data_sets or []:
        yield arrays(inputs), arrays(outputs)
    for folder in Path(case.model_dir).glob("test_data_set_*") if case.model_dir else []:

        def read(kind: str, folder: Path = folder) -> list[Any]:
            count = len(list(folder.glob(f"{kind}_*.pb")))
            return arrays(onnx.load_tensor(folder / f"{kind}_{i}.pb") for i in range(count))

        yield read("input"), read("output")


def is_excused(graph: onnx.GraphProto) -> bool:
    declared = [value.type for value in [*graph.input, *graph.output]]
    if any(kind.WhichOneof("value") not in ("tensor_type", None) for kind in declared):
        return True
    types = [kind.tensor_type.elem_type for kind in declared]
    types += [weight.data_type for weight in graph.initializer]
    return any(EXCUSED_TYPES.fullmatch(TensorProto.DataType.Name(t)) for t in types) or any(
        node.domain in EXCUSED_DOMAINS
        or EXCUSED_OPS.fullmatch(node.op_type)
        or any(is_excused(attribute.g) for attribute in node.attribute if attribute.HasField("g"))
        for node in graph.node
    )


def drops_at_random(case: NodeCase, model: onnx.ModelProto) -> bool:
    """Dropout is a random op when it is given a ratio and told to train."""
    return [node.op_type for node in model.graph.node] == ["Dropout"] and any(
        len(inputs) == 3 and inputs[1] != 0 and inputs[2] for inputs, _ in data_sets(case)
    )


def attempt(case: NodeCase, model: onnx.ModelProto) -> tuple[str, str]:
    """The outcome, and the message of any but a pass."""
    try:
        prepared = ingot.backend.prepare(model)
        runs = [(expected, prepared.run(inputs)) for inputs, expected in data_sets(case)]
    except ingot.Error as error:
        return "refused" if "not supported" in str(error) else "failed", str(error)
    assert runs, f"{case.name} has no data"
    try:
        for expected, results in runs:
            Runner.assert_similar_outputs(expected, results, case.rtol, case.atol)
    except AssertionError as difference:
        is_listed = any(re.fullmatch(pattern, case.name) for pattern in CONTRADICTIONS)
        return "contradicted" if is_listed else "wrong", str(difference)
    return "passed", ""


Outcomes = dict[tuple[bool, str], list[str]]


@pytest.fixture(scope="module")
def outcomes() -> Outcomes:
    """A line for each case, by whether it is in scope and by its outcome."""
    # The cases compute their expected values when they are loaded, overflows included.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    found: Outcomes = defaultdict(list)
    for case in cases:
        model = load_model(case)
        in_scope = not is_excused(model.graph) and not drops_at_random(case, model)
        outcome, message = attempt(case, model)
        found[in_scope, outcome].append(f"{case.name}: {' '.join(message.split())[:400]}")
    for (in_scope, outcome), lines in sorted(found.items(), reverse=True):
        scope = "in scope" if in_scope else "out of scope"
        print(f"onnx {onnx.__version__}, {scope}: {len(lines)} {outcome}")
    return found


def test_each_case_is_right_or_refused_by_name(outcomes: Outcomes) -> None:
    faults = [
        line
        for (_, outcome), lines in outcomes.items()
        if outcome in ("wrong", "failed")
        for line in lines
    ]
    assert not faults, "\n".join(faults)


def test_nearly_all_in_scope_pass(outcomes: Outcomes) -> None:
    passed = outcomes[True, "passed"]
    others = [
        line
        for (in_scope, outcome), lines in outcomes.items()
        if in_scope and outcome != "passed"
        for line in lines
    ]
    assert len(passed) > 1000
    assert len(passed) >= LEAST_SHARE * (len(passed) + len(others)), "\n".join(others)


def test_every_version_of_every_op_is_known() -> None:
    """The node tests are mostly of an op's newest form. This offers each form, from opset 7 on."""
    kinds = onnx.defs.OpSchema.AttrType
    values: dict[Any, Any] = {kinds.INT: 1, kinds.FLOAT: 1.0, kinds.STRING: ""}
    values |= {kinds.INTS: [1], kinds.FLOATS: [1.0], kinds.STRINGS: [""]}
    unknown = []
    for schema in onnx.defs.get_all_schemas_with_history():
        name, opset = schema.name, schema.since_version
        if schema.domain or EXCUSED_OPS.fullmatch(name) or name in ("If", "Loop", "Scan"):
            continue
        if opset < 7 and onnx.defs.get_schema(name, 7).since_version != opset:
            continue
        attributes: dict[str, Any] = {
            key: values[attribute.type]
            for key, attribute in schema.attributes.items()
            if attribute.type in values and not key.startswith("value_string")
        }
        graph = helper.make_graph(
            [helper.make_node(name, ["x"] * len(schema.inputs), ["y"], **attributes)],
            name,
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)],
            [onnx.ValueInfoProto(name="y")],
        )
        try:
            ingot.backend.prepare(
                helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
            )
        except ingot.Error as error:
            # The made-up values may be refused, but not the op, its opset or an attribute's name.
            if re.search(r"\), at |for (the attribute|its form|the table)", str(error)):
                unknown.append(f"opset {opset}: {error}")
    assert not unknown, "\n".join(unknown)
