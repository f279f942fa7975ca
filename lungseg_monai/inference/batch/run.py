"""One run of `lungseg predict`, from its arguments to its table."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
from tqdm import tqdm

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.film import Cells, no_result, predict_film
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.inputs import find_inputs
from lungseg_monai.inference.batch.journal import Journal
from lungseg_monai.inference.batch.outputs import MASK_FOLDERS, Outputs
from lungseg_monai.inference.batch.plan import Job, Plan
from lungseg_monai.inference.batch.table import write_table
from lungseg_monai.inference.batch.workers import Crash, run_jobs
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.segmenter import Segmenter
from lungseg_monai.inference.verdict import Status

_SECONDS_BETWEEN_LOGGED_BARS = 30


@dataclass(frozen=True)
class Options:
    model: str | Path | None = None
    outputs: Outputs = Outputs()  # noqa: RUF009 (it is frozen)
    workers: int | None = None
    overwrite: bool = False
    quiet: bool = False


@dataclass(frozen=True)
class Summary:
    table: Path
    model: ModelInfo
    counts: Counter[tuple[str, str]]  # of rows, by status and message
    worked_on: int
    earlier_films: int  # with masks in the folder, and not among these inputs

    def count(self, status: Status) -> int:
        return sum(count for (found, _), count in self.counts.items() if found == status)


def predict(arguments: Sequence[Path], out_dir: Path, options: Options) -> Summary:
    """Do what is missing, failed or out of date for these files, folders and lists, and write the table."""
    segment = Segmenter(options.model, threads=1)
    _check_masks(options.outputs, segment.model.info)
    out = ResultFolder(out_dir)
    out.refuse_foreign_files()
    inputs = find_inputs(arguments, out)
    for given in inputs.paths.values():
        segment.refuse_demo(given)
    method = hashlib.sha256(f"{segment.model.digest} {__version__}".encode()).hexdigest()[:16]

    with _resumable(out), out.held(quiet=options.quiet), closing(Journal(out.journal)) as journal:
        plan = Plan(inputs, out, journal, options.outputs, method, options.overwrite)
        for path in plan.pending:
            out.refuse_as_input(path)
        _work_through(plan, journal, partial(_do_job, segment, options.outputs, out_dir), options)
        counts = write_table(out.table, plan.results(), options.outputs, segment.model.info)
        summary = Summary(
            out.table, segment.model.info, counts, len(plan.pending), plan.count_earlier_films()
        )
        journal.compact_and_close()
    return summary


def _check_masks(outputs: Outputs, model: ModelInfo) -> None:
    if lacking := [MASK_FOLDERS[mask] for mask in outputs.masks if mask not in model.outputs]:
        given = ",".join(MASK_FOLDERS[mask] for mask in model.outputs)
        raise UsageError(
            f"The model {model.name} gives no {' or '.join(lacking)} mask. "
            f"Use --masks {given}, or another --model."
        )


@contextmanager
def _resumable(out: ResultFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LungsegError(
            f"Cannot write to {out.path}: {error.strerror or error}. "
            "When that is put right, the same command finishes the job."
        ) from error


def _work_through(plan: Plan, journal: Journal, work: partial[Cells], options: Options) -> None:
    # OpenCV's count respects affinity and container limits.
    finished = run_jobs(work, plan.jobs(), options.workers or cv2.getNumberOfCPUs())
    with _one_opencv_thread(), closing(finished), _progress_bar(len(plan.pending), options.quiet) as bar:
        for job, cells in finished:
            if isinstance(cells, Crash):
                cells = no_result(Status.ERROR, f"the process that read the file crashed: {cells.cause}")
            journal.add(job.record._replace(cells=cells))
            bar.update()


def _do_job(segment: Segmenter, outputs: Outputs, out_dir: Path, job: Job) -> Cells:
    cv2.setNumThreads(1)  # for workers that were not forked
    return predict_film(segment, outputs, out_dir, job.source, job.files)


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    """End OpenCV's threads before the fork: a worker would wait for ever for its copy of them."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


class _Bar(tqdm):
    monitor_interval = 0  # no thread, since the process forks


def _progress_bar(total: int, quiet: bool) -> tqdm:
    interval = 0.1 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_BARS
    return _Bar(total=total, unit="file", disable=quiet or not total, mininterval=interval, miniters=1)
