"""The `graphfrost` command, as the wheel installs it."""

import signal
import sys

from . import _native


def main() -> int:
    # The command deals with Ctrl-C itself, as it does when it is a program of its own.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["graphfrost", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
