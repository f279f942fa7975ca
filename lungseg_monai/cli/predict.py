"""`lungseg predict`: segment files, folders or lists of films."""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg_monai.cli.evaluate import _count
from lungseg_monai.errors import UsageError

if TYPE_CHECKING:
    from lungseg_monai.inference.batch.run import Summary
    from lungseg_monai.inference.batch.shards import Shard

_CAUSES_SHOWN = 3  # for each status
_SHARDS_SHOWN = 20


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "predict",
        help="segment files, folders or lists of films",
        description="Write each film's lungs as a mask (1: the patient's right, 2: the left), and "
        "results.csv with a row for each file. The same command again does only what is missing, failed or "
        "out of date.",
        epilog="Exit status: 0 if no row is an error, 1 otherwise, 2 for wrong usage.",
    )
    add = parser.add_argument
    add("inputs", metavar="INPUT", nargs="+", type=_path, help="a film, a folder, or a .csv or .txt list")
    add("-o", "--output", metavar="OUT", type=_path, required=True, help="the result folder")
    add("--model", help="a bundle's name or folder, or an .onnx file (default: the pretrained model)")
    add(
        "--masks",
        action="append",
        help="any of lungs,whole-lungs,heart that the model gives (default: lungs)",
    )
    add(
        "--format",
        action="append",
        help="any of png,nifti,dicom-seg,dicom-sr,coco,chexmask,overlay (default: png)",
    )
    add("--workers", metavar="N", type=_count, help="films segmented at once (default: all cores)")
    add("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    add("--shard", metavar="I/N", type=_shard, help="do one of N parts of the job; count I from 0 or from 1")
    add(
        "--ray",
        metavar="ADDRESS",
        nargs="?",
        const="local",
        type=_not_empty,
        help="run on Ray: auto, HOST:PORT or ray://HOST:PORT (default: an instance on this machine)",
    )
    add("--keep-rejected", action="store_true", help="also write the masks of films that the model rejects")
    add("--overwrite", action="store_true", help="segment every film again, even if it is up to date")
    add("-q", "--quiet", action="store_true", help="print nothing but errors")
    parser.set_defaults(run=run)


def _not_empty(text: str) -> str:
    if not text:  # an unset shell variable, which would mean the current folder, or no Ray
        raise argparse.ArgumentTypeError("the value is empty")
    return text


def _path(text: str) -> Path:
    return Path(_not_empty(text))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 0 < int(match[2]) >= int(match[1]):
        raise argparse.ArgumentTypeError(f"expected I/N, with I from 0 to N - 1 or from 1 to N, not '{text}'")
    return int(match[1]), int(match[2])


def run(args: argparse.Namespace) -> int:
    from lungseg_monai.inference.batch.outputs import FORMATS, MASK_FOLDERS, Outputs
    from lungseg_monai.inference.batch.run import Options, predict
    from lungseg_monai.inference.batch.shards import Shard
    from lungseg_monai.inference.verdict import Status

    started = time.monotonic()
    masks = _choose("--masks", args.masks or ["lungs"], MASK_FOLDERS.values())
    outputs = Outputs(
        tuple(mask for mask, folder in MASK_FOLDERS.items() if folder in masks),
        _choose("--format", args.format or ["png"], FORMATS),
        args.keep_rejected,
    )
    shard = Shard(*args.shard) if args.shard else None
    options = Options(
        args.model, outputs, args.workers, args.overwrite, args.quiet, shard, args.ray, args.device
    )
    summary = predict(args.inputs, args.output, options)
    errors = summary.count(Status.ERROR)
    if not args.quiet:
        text = "\n".join(_describe(summary, shard, time.monotonic() - started))
        print(text.encode(errors="replace").decode())  # a folder's name need not be valid Unicode
    elif errors:
        print(f"lungseg: error: {errors} of the files failed; see {summary.table}", file=sys.stderr)
    return int(errors > 0)


def _choose(option: str, typed: list[str], choices: Collection[str]) -> tuple[str, ...]:
    """Return the choices that were typed, in their own order."""
    words = re.findall(r"[^,\s]+", ",".join(typed).lower().replace("_", "-"))
    for word in words or [""]:
        if word not in choices:
            raise UsageError(f"{option} takes {', '.join(choices)}, not '{word}'.")
    return tuple(choice for choice in choices if choice in words)


def _describe(summary: Summary, shard: Shard | None, seconds: float) -> Iterator[str]:
    """Name causes and no files: a file's name may be a patient's."""
    from lungseg_monai.inference.verdict import Status

    total, model = summary.counts.total(), summary.model
    files = f"{total} {'file' if total == 1 else 'files'}, {summary.worked_on} read in this run"
    part = f"Shard {shard.number}/{shard.total}: " if shard else ""
    yield f"{part}{files}, {seconds:.1f} s. Model: {model.name} {model.version}"
    for status in filter(summary.count, Status):
        yield f"{summary.count(status):>8} {status}"
        causes = [(count, why) for (of, why), count in summary.counts.most_common() if of == status and why]
        yield from (f"{count:>16} {why}" for count, why in causes[:_CAUSES_SHOWN])
    if summary.earlier_films:
        yield f"Films of earlier runs that keep their masks, and have no row now: {summary.earlier_films}"
    if shard and (waiting := sorted(summary.unfinished_shards)):
        names = [f"{number} (or 0)" if number == shard.total else str(number) for number in waiting]
        more = f" and {len(names) - _SHARDS_SHOWN} more" if len(names) > _SHARDS_SHOWN else ""
        yield f"Shards not finished yet: {', '.join(names[:_SHARDS_SHOWN])}{more}"
        yield f"The last one writes {summary.table}. If one fails, run it again, or run without --shard."
    else:
        yield f"Wrote {summary.table}"
