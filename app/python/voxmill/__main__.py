"""The `voxmill` command, for a package that pip installed."""

import os
import signal
import sys

from ._program import PROGRAM


def main() -> None:
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["voxmill", *sys.argv[1:]])


if __name__ == "__main__":
    main()
