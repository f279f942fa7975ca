"""`lungseg evaluate`: score masks from any tool against reference masks."""

import argparse
import math
import re
from pathlib import Path


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score masks from any tool against reference masks",
        description="Score masks against references, paired by name. Writes scores.csv and summary.json.",
    )
    add = parser.add_argument
    add("predicted", metavar="PREDICTED", type=Path, help="a mask, a folder of masks, or the OUT of predict")
    add("reference", metavar="REFERENCE", type=Path, help="a mask, a folder of masks, or a manifest file")
    add("-o", "--output", metavar="OUT", type=Path, required=True, help="the report's folder")
    add(
        "--manifest",
        metavar="NAME|FILE",
        help="the set in REFERENCE: its labels, meaning, patients and splits",
    )
    add("--labels", help="what the masks' values mean, such as left=1,right=2,heart=3")
    add("--predicted-labels", metavar="LABELS", help="the same for the predictions, if theirs differ")
    add("--meaning", choices=("lungs", "whole-lungs"), help="whole lungs take in the lung behind the heart")
    add("--split", choices=("train", "validation", "test"), help="score only this split of the manifest")
    add(
        "--spacing", metavar="MM[,MM]", type=_spacing, help="of the references: between rows, between columns"
    )
    add("--workers", metavar="N", type=_count, help="films scored at once (default: all cores)")
    parser.set_defaults(run=run)


def _spacing(text: str) -> tuple[float, float]:
    try:
        steps = [float(part) for part in re.split("[,x]", text)]
    except ValueError:
        steps = []
    if len(steps) not in (1, 2) or not all(0 < step < math.inf for step in steps):
        raise argparse.ArgumentTypeError(f"expected millimetres such as 0.175 or 0.14,0.17, not '{text}'")
    return steps[0], steps[-1]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not '{text}'")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from lungseg_monai.datasets import parse_labels
    from lungseg_monai.evaluation import Status, format_summary
    from lungseg_monai.evaluation.folders import Options, evaluate_masks

    options = Options(
        manifest=args.manifest,
        labels=parse_labels(args.labels) if args.labels else None,
        predicted_labels=parse_labels(args.predicted_labels) if args.predicted_labels else None,
        meaning=args.meaning and args.meaning.replace("-", "_"),
        split=args.split,
        spacing=args.spacing,
        workers=args.workers,
    )
    result = evaluate_masks(args.predicted, args.reference, args.output, options)
    text = "\n".join(
        [format_summary(result.summary), *result.notes, f"Wrote scores.csv and summary.json to {args.output}"]
    )
    print(text.encode(errors="replace").decode())  # a file's name need not be valid Unicode
    return int(any(score.status in (Status.UNREADABLE, Status.BAD_REFERENCE) for score in result.scores))
