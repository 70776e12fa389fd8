"""The `odefit` command of the wheel. It stands outside the package, so that NumPy is not loaded."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "odefit" / "native" / "odefit", ["odefit", *sys.argv[1:]])
