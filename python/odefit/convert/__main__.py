"""python -m odefit.convert SOURCE -o DIR"""

import argparse
import sys
import warnings

from ..errors import DataError
from . import convert


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m odefit.convert",
        description="Converts an SBML model to DIR/model.ode, "
        "and a PEtab problem to that and DIR/data.csv.",
    )
    parser.add_argument("source", metavar="SOURCE", help="an SBML file, or a PEtab YAML file")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    arguments = parser.parse_args()
    sys.setrecursionlimit(20_000)  # libSBML nests a long sum
    try:
        with warnings.catch_warnings(record=True) as notices:
            paths = convert(arguments.source, arguments.output)
    except (DataError, OSError) as error:
        print(f"odefit.convert: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"odefit.convert: {error}; run: pip install 'odefit[convert]'", file=sys.stderr)
        return 1
    for notice in notices:
        print(f"odefit.convert: {notice.message}", file=sys.stderr)
    print("Wrote", " and ".join(map(str, paths)), file=sys.stderr)
    return 0


sys.exit(main())
