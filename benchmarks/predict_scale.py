"""Check that `lungseg predict` keeps its rate and its memory as the number of films grows. Linux only.

python benchmarks/predict_scale.py [--counts 10000 100000] [--model NAME|FILE] [--workers N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lungseg_monai.datasets import write_phantoms
from lungseg_monai.io.spreadsheet import read_csv

FILMS_IN_A_FOLDER = 100
SECONDS_BETWEEN_SAMPLES = 0.2
LEAST_RATE_RATIO, MOST_MEGABYTES, MOST_REPEAT_SECONDS = 0.9, 1000, 15


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def link_films(originals: list[Path], folder: Path, count: int) -> None:
    for number in range(count):
        path = folder / f"{number // FILMS_IN_A_FOLDER:05d}" / f"{number:07d}.png"
        if number % FILMS_IN_A_FOLDER == 0:
            path.parent.mkdir(parents=True)
        os.link(originals[number % len(originals)], path)


def tree_megabytes(pid: int | str) -> float:
    """Sum the proportional set sizes, so that a page that several processes share counts once."""
    with suppress(OSError, IndexError):  # it has just ended
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) * 1024 / 1e6
        return own + sum(map(tree_megabytes, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return 0


def measure(command: list[str]) -> Cost:
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command) as process:
        while process.returncode is None:
            peak = max(peak, tree_megabytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_BETWEEN_SAMPLES)
    if process.returncode:
        sys.exit(f"predict ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, peak)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--size", type=int, default=128, help="of a film's sides")
    parser.add_argument("--model")
    parser.add_argument("--workers")
    args = parser.parse_args()
    options = [f"--{name}={getattr(args, name)}" for name in ("model", "workers") if getattr(args, name)]

    rates, peaks, repeats = [], [], []
    print(f"{'films':>9} {'films/s':>9} {'peak MB':>9} {'repeat s':>9}")
    for count in sorted(args.counts):
        with tempfile.TemporaryDirectory() as scratch:
            films, out = Path(scratch, "films"), Path(scratch, "out")
            link_films(
                [case.image for case in write_phantoms(Path(scratch), 64, args.size).cases], films, count
            )
            command = [
                sys.executable,
                "-m",
                "lungseg_monai",
                "predict",
                f"{films}",
                f"-o{out}",
                "-q",
                "--keep-rejected",  # a model may not take phantoms for chests
                *options,
            ]
            first, again = measure(command), measure(command)
            masks = sum(bool(row["lungs_mask"]) for row in read_csv(out / "results.csv"))
        if masks != count:
            sys.exit(f"only {masks} of {count} films got a mask")
        rates.append(count / first.seconds)
        peaks.append(max(first.megabytes, again.megabytes))
        repeats.append(again.seconds)
        print(f"{count:9} {rates[-1]:9.1f} {peaks[-1]:9.0f} {repeats[-1]:9.1f}", flush=True)

    ratio = rates[-1] / rates[0]
    checks = {
        f"rate of the largest run against the smallest: {ratio:.2f}": ratio >= LEAST_RATE_RATIO,
        f"memory under {MOST_MEGABYTES} MB": max(peaks) < MOST_MEGABYTES,
        f"a repeat under {MOST_REPEAT_SECONDS} s": max(repeats) < MOST_REPEAT_SECONDS,
    }
    for claim, holds in checks.items():
        print("pass" if holds else "FAIL", claim)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
