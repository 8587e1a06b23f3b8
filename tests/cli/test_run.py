"""`ingot run`: its arguments, exit status, summary and labels."""

import numpy as np
import pytest
from onnx import helper
from support import Cli, declare


def difference(cli: Cli) -> str:
    inputs = [declare("a", "float32", [2]), declare("b", "float32", [2])]
    nodes = [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("Neg", ["d"], ["n"])]
    cli.array(np.array([5, 7], "float32"), "five.npy")
    cli.array(np.array([1, 2], "float32"), "one.npy")
    cli.array(np.array([1, 2], "float32"), "lr=1.npy")
    return cli.model(nodes, inputs, [declare("d", "float32", [2]), declare("n", "float32", [2])])


@pytest.mark.parametrize(
    "files",
    [
        "five.npy one.npy",
        "b=one.npy a=five.npy",
        "one.npy a=five.npy",
        "five.npy lr=1.npy",
        "five.npy b=lr=1.npy",
        "--threads 2 five.npy --mean -1,0,1 one.npy --device reference",
    ],
)
def test_inputs_in_order_or_by_name(cli: Cli, files: str) -> None:
    np.testing.assert_array_equal(cli.run(difference(cli), *files.split()), [[4, 5], [-4, -5]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("five.npy", 'input "b" is missing'),
        ("five.npy one.npy one.npy", 'no input is left for "one.npy"'),
        ("five.npy c=one.npy", 'no input "c"; the model takes "a" (float32[2]), "b"'),
        ("a=five.npy a=one.npy", 'input "a" is given twice'),
        ("five.npy absent.npy", '"absent.npy": cannot read the file: No such file'),
        ("five.npy .", "Is a directory"),
        ("five.npy model.onnx", "not a .npy, PNG or JPEG"),
        ("five.npy one.npy --device abacus", "abacus"),
        ("five.npy one.npy --output one.npy/out", 'cannot make the folder "one.npy/out"'),
    ],
)
def test_a_failed_job_exits_with_1(cli: Cli, arguments: str, message: str) -> None:
    assert message in cli.fail("run", difference(cli), *arguments.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "run, bench, show, check, convert or ops"),
        ("fly", "fly"),
        ("run", "MODEL"),
        ("run m.onnx --fast", "--fast"),
        ("run m.onnx --threads 0", "--threads"),
        ("run m.onnx --labels l.txt --top 0", "--top"),
        ("run m.onnx --top 3", "--labels"),
        ("run m.onnx --mean 1,2", "--mean"),
        ("run m.onnx --mean red", "--mean"),
        ("run m.onnx --std 1,0,1", "--std"),
        ("bench m.onnx --shape x=1,-2", "--shape"),
    ],
)
def test_wrong_usage_exits_with_2(cli: Cli, arguments: str, message: str) -> None:
    assert message in cli.fail(*arguments.split(), status=2)


@pytest.mark.parametrize("stem", ["my files", "données 模型 модель", "a=b,c"])
def test_any_names_in_any_case(cli: Cli, stem: str) -> None:
    (cli.folder / stem).mkdir()
    model, text, array = (f"{stem}/{stem}.{suffix}" for suffix in ["ONNX", "INGOT", "NPY"])
    (cli.folder / cli.identity("int32")).rename(cli.folder / model)
    (cli.folder / cli.array(np.int32([1, 2]))).rename(cli.folder / array)
    cli.succeed("convert", model, text)
    for path in [model, text]:
        assert cli.run(path, array)[0].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["broken.ingot", "BROKEN.INGOT"])
def test_a_text_model_is_known_by_its_extension(cli: Cli, name: str) -> None:
    assert f"{name}:1:1" in cli.fail("show", cli.file(name, b"not a model"))


def test_help_and_version(cli: Cli) -> None:
    assert "--labels" in cli.succeed("run", "--help")
    assert cli.succeed("--version").startswith("ingot ")


def test_a_wrong_type_names_both(cli: Cli) -> None:
    error = cli.fail("run", cli.identity("float32", ["n", 2]), cli.array(np.zeros((1, 2))))
    assert 'input "x" is float64[1,2] but the model takes float32[n,2]' in error


def test_summary(cli: Cli) -> None:
    assert cli.succeed("run", cli.identity("int64"), cli.array([2**63 - 1, -1])) == (
        "y: int64[2]\n  9223372036854775807 -1\n"
    )
    assert cli.succeed("run", cli.identity("float64"), cli.array([*range(11), np.nan])) == (
        "y: float64[12]\n  0 1 2 3 4 5 6 7 8 9 ...\n  min 0, mean 5, max 10 (1 NaN)\n"
    )


def classify(cli: Cli, scores: object, labels: bytes) -> list[str]:
    files = [cli.identity("float32"), cli.array(np.array(scores, "float32"))]
    return ["run", *files, "--labels", cli.file("labels.txt", labels)]


@pytest.mark.parametrize(
    "labels",
    [
        "ant\nbee\ncafé, bar\n",
        "ant\nbee\ncafé, bar",
        "ant\r\nbee\r\ncafé, bar\r\n\r\n",
        "ant\rbee\rcafé, bar\r",
        "\ufeffant\nbee\ncafé, bar\n",
        "\nant  \nbee\t\ncafé, bar\n\n \n",
        "background\nant\nbee\ncafé, bar\n",
    ],
)
def test_labels_as_editors_save_them(cli: Cli, labels: str) -> None:
    printed = cli.succeed(*classify(cli, [[0.25, 0.125, 0.5]], labels.encode()))
    assert printed == "café, bar\t0.5\nant\t0.25\nbee\t0.125\n"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b"ant\nbee\n", '2 classes, but no output has that many scores: "y" is float32[3]'),
        (b"ant\n\nbee\ncat\n", "line 2 is blank"),
        ("ant\nbee\ncat\n".encode("utf-16"), "UTF-16"),
        (b"\n\n", "no labels"),
    ],
)
def test_unusable_labels(cli: Cli, labels: bytes, message: str) -> None:
    assert message in cli.fail(*classify(cli, [1, 2, 3], labels))


def test_top_of_each_sample_skips_nan(cli: Cli) -> None:
    command = classify(cli, [[np.nan, 1, 2], [3, 3, np.nan]], b"a\nb\nc\n")
    assert cli.succeed(*command, "--top", 2) == "c\t2\nb\t1\n\na\t3\nb\t3\n"


def test_labels_cannot_command_the_terminal(cli: Cli) -> None:
    assert cli.succeed(*classify(cli, [1], b"\x1b[2Jant\n")) == "\\x1b[2Jant\t1\n"
