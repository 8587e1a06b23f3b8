"""`ingot ops`, and the page of the manual that is made from it."""

import re

from support import ROOT, Cli


def test_a_row_shows_inputs_and_defaults(cli: Cli) -> None:
    row = '| `pad` | `x #pads? value? #axes?` | `pads? value=0 axes? mode="constant"` | '
    assert row in cli.succeed("ops")


def test_every_op_has_a_summary(cli: Cli) -> None:
    assert re.findall(r"^\| `(\w+)` .*\|  \|$", cli.succeed("ops"), re.MULTILINE) == []


def test_the_manual_is_up_to_date(cli: Cli) -> None:
    page = (ROOT / "docs" / "ops.md").read_text(encoding="utf-8")
    _, command, tables = re.split(r"<!-- Generated from here on: (.*) -->\n", page)
    assert tables == cli.succeed("ops"), f"docs/ops.md is stale; run: {command}"
