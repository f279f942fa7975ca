"""`lungseg review`: an offline page to look through the results of a run."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lungseg_monai.cli.evaluate import _count
from lungseg_monai.cli.predict import _path

if TYPE_CHECKING:
    from lungseg_monai.review.page import Summary


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "review",
        help="write a page to look through the results, worst first",
        description="Write a page that opens from disk and needs no network: the run's summary, and the "
        "films with their outlines, worst first, to filter, mark and export.",
    )
    add = parser.add_argument
    add("results", metavar="OUT", type=_path, help="a result folder of lungseg predict")
    add("-o", "--output", metavar="PAGE", type=_path, help="the page's folder (default: OUT/review)")
    add(
        "--pictures",
        metavar="N",
        type=_count_or_all,
        default=500,
        help="make pictures of the worst N films of each status, or of all (default: 500)",
    )
    add("--films", metavar="FOLDER", type=_path, help="where the folder of films is now, if it has moved")
    add("--workers", metavar="N", type=_count, help="pictures made at once (default: all cores)")
    add("-q", "--quiet", action="store_true", help="print nothing but errors")
    parser.set_defaults(run=run)


def _count_or_all(text: str) -> float:
    if text.lower() != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number or 'all', not '{text}'")
    return int(text) if text.isdecimal() else math.inf


def run(args: argparse.Namespace) -> None:
    from lungseg_monai.io.result_names import TABLE_NAME
    from lungseg_monai.review.page import Options, write_page

    out = args.results.parent if args.results.name == TABLE_NAME else args.results
    summary = write_page(out, Options(args.output, args.films, args.pictures, args.workers, args.quiet))
    if not args.quiet:
        print("\n".join(_describe(summary)).encode(errors="replace").decode())


def _describe(summary: Summary) -> Iterator[str]:
    from lungseg_monai.review.sources import Problem

    shown, problems = summary.shown, summary.problems
    lines = (
        (shown["picture"], "with a picture"),
        (shown["link"], "shown from their own PNG or JPEG file"),
        (
            shown["outlines"],
            "as outlines alone" + ("" if problems else "; --pictures all makes their pictures"),
        ),
        (problems[Problem.MOVED], f"no longer in {summary.tree}; say where that folder is now with --films"),
        (problems[Problem.CHANGED], "changed since the run; run lungseg predict again"),
        (problems[Problem.UNREADABLE], "could not be read"),
    )
    yield f"{summary.rows} {'file' if summary.rows == 1 else 'files'}"
    yield from (f"{count:>8} {words}" for count, words in lines if count)
    yield f"Open {summary.page.absolute().as_uri()}"
