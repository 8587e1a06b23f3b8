"""Usage: check_kernel_symbols.py BUILD [NM]. Checks that instruction sets share no inline function.

The linker keeps one copy of a weak function. If it kept one that was compiled for AVX-512, code
for every other processor would call that.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

BASELINE = "no instruction set"


def weak_functions(path: Path, nm: str) -> list[str]:
    listing = subprocess.check_output([nm, "--defined-only", "--demangle", path], text=True)
    return re.findall(r"^\w+ W (.+)$", listing, re.M)


def main(build: str, nm: str = "nm") -> str | None:
    # For each function, an object that defines it for each instruction set.
    definitions: defaultdict[str, dict[str, str]] = defaultdict(dict)
    sets = set()
    for entry in json.loads((Path(build) / "compile_commands.json").read_text()):
        (output,) = re.findall(r" -o (\S+)", entry["command"])
        path = Path(entry["directory"]) / output
        (isa,) = re.findall(r"-DINGOT_ISA=(\w+)", entry["command"]) or [BASELINE]
        if isa == BASELINE and not path.exists():
            continue
        sets.add(isa)
        for function in weak_functions(path, nm):
            definitions[function][isa] = path.name

    if sets <= {BASELINE}:
        return f"no object in {build} is compiled with -DINGOT_ISA"
    print("Checked the kernels for", ", ".join(sorted(sets - {BASELINE})))
    shared = [
        f"{function}\n    is in " + ", ".join(f"{name} ({isa})" for isa, name in objects.items())
        for function, objects in definitions.items()
        if len(objects) > 1
    ]
    return "\n".join(shared) or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
