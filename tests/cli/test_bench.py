"""What `ingot bench` reports. Nothing here depends on how fast it runs."""

import json

import pytest
from onnx import helper
from support import Cli, declare


def product(cli: Cli) -> str:
    nodes = [
        helper.make_node("MatMul", ["a", "b"], ["p"], "product"),
        helper.make_node("Relu", ["p"], ["y"], "activation"),
    ]
    inputs = [declare("a", "float32", ["batch", 8]), declare("b", "float32", [8, "n"])]
    return cli.model(nodes, inputs, [declare("y", "float32", None)])


def test_json(cli: Cli) -> None:
    options = ["--shape", "b=8,16", product(cli), "--runs", 7, "--threads", 1, "--json"]
    report = json.loads(cli.succeed("bench", *options))
    assert [entry["shape"] for entry in report["inputs"]] == [[1, 8], [8, 16]]
    assert report["runs"] == 7
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert 0 < report["load_ms"] < report["first_result_ms"]
    assert "kernels" not in report


def test_profile_names_the_source_ops(cli: Cli) -> None:
    command = ["bench", product(cli), "--shape", "a=32,8", "--shape", "b=8,16", "--runs", 3]
    table = cli.succeed(*command, "--profile")
    for text in ["a: float32[32,8]", "GFLOP/s", "GB/s", 'matmul "product"', 'relu "activation"']:
        assert text in table

    kernels = json.loads(cli.succeed(*command, "--profile", "--json"))["kernels"]
    (kernel,) = [kernel for kernel in kernels if kernel["kind"] == "matmul"]
    assert 'matmul "product"' in kernel["ops"]
    assert kernel["gflops_per_s"] * kernel["ms"] * 1e6 == pytest.approx(2 * 32 * 8 * 16, rel=0.1)


def test_json_holds_any_name(cli: Cli) -> None:
    contents = (cli.folder / product(cli)).read_bytes().replace(b"product", b'"\xff\n\\\x1bab')
    command = ["bench", cli.file("odd.onnx", contents), "--shape", "b=8,1", "--runs", 1]
    kernels = json.loads(cli.succeed(*command, "--profile", "--json"))["kernels"]
    assert any('"\ufffd\n\\\x1bab' in op for kernel in kernels for op in kernel["ops"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", 'input "b" is float32[8,n]; give its extents with --shape b='),
        ("--shape c=1", 'no input "c"'),
        ("--shape b=9,2", 'input "b" is float32[9,2] but the model takes float32[8,n]'),
    ],
)
def test_wrong_shapes(cli: Cli, options: str, message: str) -> None:
    assert message in cli.fail("bench", product(cli), *options.split())
