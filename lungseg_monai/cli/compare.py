"""`lungseg compare`: training runs side by side."""

import argparse
from pathlib import Path


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "compare",
        help="the papers' tables, tests of significance, curves and example pictures",
        description="Compare training runs. Writes report.md, with a CSV for each table and the pictures.",
    )
    parser.add_argument(
        "runs",
        metavar="RUN",
        nargs="+",
        type=Path,
        help="a run's folder, or one that holds runs at any depth",
    )
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help="the report's folder")
    parser.add_argument(
        "--dataset_dir",
        "--dataset-dir",
        metavar="DIR",
        type=Path,
        help="the films for the pictures (default: where the runs were evaluated)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from lungseg_monai.evaluation.comparison import compare_runs

    print(compare_runs(args.runs, args.output, args.dataset_dir))
