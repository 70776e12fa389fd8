"""Times whole features, beside the fastest peer where there is one. Times are the best of a few."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from harness import ODEFIT, ROOT


def main() -> None:
    os.environ["ODEFIT_LIBRARY"] = str(ODEFIT.with_name("libodefit.so"))
    sys.path += [str(ROOT / "python"), str(ROOT / "bench" / "peers")]
    import features
    import races
    import scaling

    parts = {
        "steps": races.training_steps,
        "lm": races.lm_iterations,
        "forecast": races.forecasts,
        "recipes": races.recipes,
        "reading": features.reading,
        "interfaces": features.interfaces,
        "growth": features.growth,
        "exported": features.exported,
        "threads": features.threads,
        "scaling": scaling.sweep,
        "ranks": features.ranks,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, nargs="+", default=list(parts))
    with tempfile.TemporaryDirectory() as scratch:
        for part in parser.parse_args().part:
            parts[part](Path(scratch))


if __name__ == "__main__":
    main()
