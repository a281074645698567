"""Cross-validates the prediction of new subjects' clusters, for every method and cohort.

The columns are percentages of subjects, defined in `cross_validate`.
"""

import argparse
from pathlib import Path

from curvekin.analyses.methods.registry import METHODS
from curvekin.cohort.errors import InputError
from tests.support.prediction_evaluation import (
    NOVELTY_TRANSFORMS,
    cross_validate,
    get_case_loaders,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of reference data")
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=get_case_loaders(Path()),
        default=list(get_case_loaders(Path())),
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    columns = ["copy nearest", "copy assigned", "correct", "refit", "correct if confident"]
    columns += ["novel", "unassigned", *NOVELTY_TRANSFORMS]
    print("| cohort | method | " + " | ".join(columns) + " |")
    for name in args.cases:
        case = get_case_loaders(args.data)[name]()
        for method in args.methods:
            try:
                metrics = cross_validate(case, method)
            except InputError:
                continue
            cells = (
                f"{100 * metrics[column]:.0f}" if column in metrics else "–" for column in columns
            )
            print(f"| {name} | `{method}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
