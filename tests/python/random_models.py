"""Seeded ONNX models that nest branches, loops, functions and shapes that depend on data.

Every model is valid for every input. Its values stay small whole numbers, so engines agree exactly.
"""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx.parser

#: The kinds of value, and their types.
TYPES = {
    "list": "float[?]",
    "table": "float[?, 4]",
    "row": "float[4]",
    "number": "float",
    "count": "int64",
    "flag": "bool",
}
KINDS = list(TYPES)
# What a loop's collected values of each kind stack up to.
STACKED = {"row": "table", "number": "list"}
HEADER = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]>'


def random_inputs(seed: int) -> dict[str, Any]:
    draw = np.random.default_rng(seed).integers
    return {
        "list": draw(-3, 4, draw(0, 6)).astype("float32"),
        "table": draw(-3, 4, (draw(0, 4), 4)).astype("float32"),
        "row": draw(-3, 4, 4).astype("float32"),
        "number": np.array(draw(-3, 4), "float32"),
        "count": np.array(draw(0, 5), "int64"),
        "flag": np.array(draw(0, 3) > 0),
    }


class Writer:
    """With `copies`, a subgraph never gives a name from outside itself, as ONNX Runtime asks."""

    def __init__(self, seed: int, copies: bool, depth: int) -> None:
        self.random = random.Random(seed)
        self.copies = copies
        self.depth = depth
        self.names = 0
        self.lines: list[str] = []
        self.functions: list[str] = []
        self.values = {kind: [kind] for kind in KINDS}

    def model(self) -> bytes:
        self.values["row"].append("weight")
        self.grow(8)
        outputs = [(kind, self.node("Identity", self.values[kind][-1])) for kind in KINDS]
        inputs = [(kind, kind) for kind in KINDS]
        signature = f"({declared(inputs)}) => ({declared(outputs)})"
        graph = f"main {signature} <float[4] weight = {{1, -2, 0, 3}}> {self.block()}"
        self.text = "\n".join([HEADER, graph, *self.functions])
        return onnx.parser.parse_model(self.text).SerializeToString()

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def block(self) -> str:
        return "{\n" + "\n".join(self.lines) + "\n}"

    def nodes(self, op: str, inputs: Sequence[str], results: int) -> list[str]:
        outputs = [self.name() for _ in range(results)]
        self.lines.append(f"{', '.join(outputs)} = {op}({', '.join(inputs)})")
        return outputs

    def node(self, op: str, *inputs: str) -> str:
        return self.nodes(op, inputs, 1)[0]

    def constant(self, type_: str, *values: int) -> str:
        return self.node(f"Constant<value = {type_} {{{', '.join(map(str, values))}}}>")

    def integers(self, *values: int) -> str:
        return self.constant(f"int64[{len(values)}]", *values)

    def literal(self, kind: str) -> str:
        if kind in ("flag", "count"):
            return self.constant(TYPES[kind], self.random.randrange(2 if kind == "flag" else 4))
        shape = {"list": [3], "table": [2, 4], "row": [4], "number": []}[kind]
        values = (self.random.randint(-3, 3) for _ in range(int(np.prod(shape))))
        return self.constant(f"float{shape or ''}", *values)

    def pick(self, kind: str) -> str:
        if not self.values[kind] or self.random.random() < 0.12:
            return self.literal(kind)
        return self.random.choice(self.values[kind][-self.random.choice([1, 2, 100]) :])

    def small(self, x: str) -> str:
        return self.node("Mod<fmod = 1>", x, self.constant("float", 7))

    def short(self, x: str) -> str:
        return self.node("Slice", x, self.integers(-9), self.integers(99))

    def listed(self, x: str) -> str:
        return self.node("Reshape", x, self.integers(1))

    def flat(self, x: str) -> str:
        return self.node("Reshape<allowzero = 1>", x, self.listed(self.node("Size", x)))

    def to_float(self, x: str) -> str:
        return self.node("Cast<to = 1>", x)

    def to_count(self, x: str) -> str:
        return self.node("Mod", self.node("Cast<to = 7>", x), self.constant("int64", 5))

    def nonzero(self, x: str) -> str:
        return self.flat(self.node("NonZero", x))

    def top(self, x: str) -> str:
        k = self.listed(self.node("Min", self.pick("count"), self.node("Size", x)))
        values, indices = self.nodes("TopK", [x, k], 2)
        return self.random.choice([values, self.to_float(indices)])

    def suppress(self, table: str) -> str:
        # The scores differ, since engines break ties differently.
        rows = self.node("Gather", self.node("Shape", table), self.constant("int64", 0))
        scores = self.node("Range", self.constant("int64", 0), rows, self.constant("int64", 1))
        kept = self.node(
            "NonMaxSuppression",
            self.node("Unsqueeze", table, self.integers(0)),
            self.node("Unsqueeze", self.to_float(scores), self.integers(0, 1)),
            self.listed(self.pick("count")),
            self.constant("float[1]", 0),
        )
        boxes = self.node("Gather<axis = 1>", kept, self.constant("int64", 2))
        return self.node("Gather", table, boxes)

    def formulas(self) -> list[tuple[str, Callable[[], str]]]:
        node, pick, small, short = self.node, self.pick, self.small, self.short

        def mixed(a: str, b: str) -> str:
            return small(node(self.random.choice(["Add", "Sub", "Mul"]), pick(a), pick(b)))

        def filled() -> str:
            return node("Expand", pick("number"), self.listed(pick("count")))

        def counted() -> str:
            ends = self.constant("int64", 0), pick("count"), self.constant("int64", 1)
            return self.to_float(node("Range", *ends))

        def folded() -> str:
            rows = self.listed(pick("count"))
            flat = node("Tile", pick("row"), rows)
            shape = node("Concat<axis = 0>", rows, self.integers(4))
            return node("Reshape<allowzero = 1>", flat, shape)

        def stacked() -> str:
            row = node("Unsqueeze", pick("row"), self.integers(0))
            return short(node("Concat<axis = 0>", pick("table"), row))

        return [
            ("list", lambda: mixed("list", "number")),
            ("list", lambda: short(node("Concat<axis = 0>", pick("list"), pick("list")))),
            (
                "list",
                lambda: node("Slice", pick("list"), self.listed(pick("count")), self.integers(99)),
            ),
            ("list", lambda: node("Gather", x := pick("list"), self.nonzero(x))),
            ("list", lambda: node("Unique", pick("list"))),
            ("list", lambda: self.top(pick("list"))),
            ("list", lambda: short(self.flat(pick("table")))),
            ("list", filled),
            ("list", counted),
            ("table", lambda: mixed("table", "row")),
            ("table", lambda: self.suppress(pick("table"))),
            ("table", folded),
            ("table", stacked),
            ("row", lambda: mixed("row", "row")),
            ("row", lambda: mixed("row", "number")),
            ("row", lambda: small(node("MatMul", pick("row"), self.matrix()))),
            ("row", lambda: node("CumSum", small(pick("row")), self.constant("int64", 0))),
            ("number", lambda: mixed("number", "number")),
            ("number", lambda: small(node("ReduceSum<keepdims = 0>", pick("list")))),
            ("number", lambda: small(node("ReduceSum<keepdims = 0>", pick("row")))),
            ("number", lambda: node("Gather", pick("row"), node("Neg", pick("count")))),
            ("number", lambda: self.to_float(pick("count"))),
            ("count", lambda: self.to_count(pick("number"))),
            ("count", lambda: self.to_count(node("Size", pick("list")))),
            ("flag", lambda: node("Less", pick("number"), pick("number"))),
            ("flag", lambda: node("Less", pick("count"), pick("count"))),
            ("flag", lambda: node("Not", pick("flag"))),
        ]

    def matrix(self) -> str:
        return self.constant("float[4, 4]", *(self.random.randint(-1, 1) for _ in range(16)))

    def grow(self, steps: int) -> None:
        # A graph of rows and numbers alone has fixed shapes, so its loops can be compiled.
        kinds = self.random.choice([KINDS, ["row", "number"]])
        for _ in range(steps):
            if self.depth > 0 and self.random.random() < 0.3:
                made = self.random.choice(
                    [self.branch, self.loop, self.loop, self.scan, self.call]
                )()
            else:
                kind, build = self.random.choice([f for f in self.formulas() if f[0] in kinds])
                made = [(kind, build())]
            for kind, name in made:
                self.values[kind].append(name)

    def some_kinds(self, choices: Sequence[str] = KINDS, least: int = 1) -> list[str]:
        return self.random.choices(choices, k=self.random.randint(least, 3))

    def body(
        self, takes: Sequence[str], gives: Sequence[str], finish: Any = None, function: bool = False
    ) -> tuple[list[tuple[str, str]], list[tuple[str, str]], str]:
        """The inputs, outputs and text of a subgraph. `finish` may choose its first output."""
        outer = self.lines, self.values, self.depth
        self.lines, self.depth = [], self.depth - 1
        self.values = {kind: [] if function else list(self.values[kind]) for kind in KINDS}
        inputs = [(kind, self.name()) for kind in takes]
        for kind, name in inputs:
            self.values[kind].append(name)
        self.grow(self.random.randint(0, 5))
        results = [self.pick(kind) for kind in gives]
        if finish:
            results[0] = finish([name for _, name in inputs])
        outputs = []
        for kind, result in zip(gives, results, strict=True):
            copy = self.node("Identity", result)
            outputs.append((kind, copy if self.copies or function else result))
        text = self.block()
        self.lines, self.values, self.depth = outer
        return inputs, outputs, text

    def subgraph(self, takes: Sequence[str], gives: Sequence[str], finish: Any = None) -> str:
        inputs, outputs, text = self.body(takes, gives, finish)
        return f"{self.name()} ({declared(inputs)}) => ({declared(outputs)}) {text}"

    def results(self, op: str, inputs: Sequence[str], kinds: list[str]) -> list[tuple[str, str]]:
        return list(zip(kinds, self.nodes(op, inputs, len(kinds)), strict=True))

    def branch(self) -> list[tuple[str, str]]:
        kinds = self.some_kinds()
        then, otherwise = self.subgraph([], kinds), self.subgraph([], kinds)
        op = f"If<then_branch = {then}, else_branch = {otherwise}>"
        return self.results(op, [self.pick("flag")], kinds)

    def loop(self) -> list[tuple[str, str]]:
        carried, collected = self.some_kinds(), self.some_kinds(list(STACKED), 0)
        form = self.random.choice(["for", "while", "break"])

        def goes_on(inputs: list[str]) -> str:
            if form == "while":
                limit = self.node("Less", inputs[0], self.constant("int64", 3))
                return self.node("And", limit, self.pick("flag"))
            return self.pick("flag") if form == "break" else inputs[1]

        body = self.subgraph(["count", "flag", *carried], ["flag", *carried, *collected], goes_on)
        trips = '""' if form == "while" else self.pick("count")
        condition = self.random.choice(['""', self.pick("flag")])
        inputs = [trips, condition, *map(self.pick, carried)]
        return self.results(
            f"Loop<body = {body}>", inputs, carried + [STACKED[k] for k in collected]
        )

    def scan(self) -> list[tuple[str, str]]:
        carried, collected = self.some_kinds(list(STACKED), 0), self.some_kinds(list(STACKED))
        item = self.random.choice(list(STACKED))
        # ONNX Runtime cannot scan an empty sequence.
        parts = self.pick(STACKED[item]), self.literal(STACKED[item])
        sequence = self.short(self.node("Concat<axis = 0>", *parts))
        body = self.subgraph([*carried, item], carried + collected)
        backwards = self.random.randrange(2)
        op = f"Scan<body = {body}, num_scan_inputs = 1, scan_input_directions = [{backwards}]>"
        inputs = [*map(self.pick, carried), sequence]
        return self.results(op, inputs, carried + [STACKED[kind] for kind in collected])

    def call(self) -> list[tuple[str, str]]:
        takes, gives = self.some_kinds(), self.some_kinds()
        inputs, outputs, text = self.body(takes, gives, function=True)
        name = self.name()
        parameters, results = (", ".join(each for _, each in side) for side in (inputs, outputs))
        self.functions.append(
            '<domain: "local", opset_import: ["" : 18, "local" : 1]>\n'
            f"{name} ({parameters}) => ({results}) {text}"
        )
        return self.results(f"local.{name}", list(map(self.pick, takes)), gives)


def declared(values: Sequence[tuple[str, str]]) -> str:
    return ", ".join(f"{TYPES[kind]} {name}" for kind, name in values)
