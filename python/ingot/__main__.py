"""Starts the `ingot` command, which the wheel keeps beside the libraries that it needs."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / "ingot", ["ingot", *sys.argv[1:]])


if __name__ == "__main__":
    main()
