"""One run of `lungseg predict`, from its arguments to its table."""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lungseg_monai import __version__
from lungseg_monai.devices import CPU
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference.batch.film import Cells, no_result, predict_film
from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.inputs import find_inputs
from lungseg_monai.inference.batch.journal import Journal
from lungseg_monai.inference.batch.outputs import MASK_FOLDERS, Outputs
from lungseg_monai.inference.batch.plan import Job, Plan
from lungseg_monai.inference.batch.progress import progress_bar
from lungseg_monai.inference.batch.shards import Shard
from lungseg_monai.inference.batch.table import table_rows, write_tables
from lungseg_monai.inference.batch.workers import Crash, run_jobs, usable_cores
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.runtime import find_gpu
from lungseg_monai.inference.segmenter import Segmenter
from lungseg_monai.inference.verdict import Status


@dataclass(frozen=True)
class Options:
    model: str | Path | None = None
    outputs: Outputs = Outputs()  # noqa: RUF009 (it is frozen)
    workers: int | None = None
    overwrite: bool = False
    quiet: bool = False
    shard: Shard | None = None
    ray: str | None = None  # a cluster's address, or "local"
    device: str = CPU


@dataclass(frozen=True)
class Summary:
    table: Path
    model: ModelInfo
    counts: Counter[tuple[str, str]]  # of this run's or this shard's rows, by status and message
    worked_on: int
    earlier_films: int  # with masks in the folder, and not among these inputs
    unfinished_shards: set[int]  # the table was written only if there are none

    def count(self, status: Status) -> int:
        return sum(count for (found, _), count in self.counts.items() if found == status)


def predict(arguments: Sequence[Path], out_dir: Path, options: Options) -> Summary:
    """Do what is missing, failed or out of date for these files, folders and lists, and write the table."""
    segment = Segmenter(options.model, threads=1)
    _check_masks(options.outputs, segment.model.info)
    if find_gpu(options.device) is None:
        return _predict(segment, arguments, out_dir, options)
    if options.ray:
        raise UsageError("--ray runs on CPUs. For several GPUs, give each a --shard and a --device.")
    from lungseg_monai.inference.batch.gpu import WORKERS_A_CORE, shared_session

    with shared_session(segment.model.content, options.device) as segment.model.run:
        workers = options.workers or WORKERS_A_CORE * usable_cores()
        return _predict(segment, arguments, out_dir, replace(options, workers=workers))


def _predict(segment: Segmenter, arguments: Sequence[Path], out_dir: Path, options: Options) -> Summary:
    run_all = _choose_workers(options, out_dir)
    out = ResultFolder(out_dir)
    out.refuse_foreign_files()
    inputs = find_inputs(arguments, out)
    for given in inputs.paths.values():
        segment.refuse_demo(given)
    method = hashlib.sha256(f"{segment.model.digest} {__version__}".encode()).hexdigest()[:16]

    outputs, shard = options.outputs, options.shard
    make_plan = partial(Plan, inputs, out, outputs=outputs, method=method)

    def rows(plan: Plan, paths: Iterable[str] = inputs.paths) -> Iterator[Cells]:
        return table_rows(plan.results(paths), outputs, segment.model.info)

    def write(plan: Plan) -> None:
        write_tables(out, partial(rows, plan), outputs)

    with _resumable(out):
        out.create()
        # Shards take no lock: many shared file systems have none.
        with nullcontext() if shard else out.held(options.quiet), closing(Journal(out.state)) as journal:
            plan = make_plan(journal)
            films = plan.films_of(shard) if shard else inputs.paths
            pending = plan.pending(films, options.overwrite)
            for path in pending:
                out.refuse_as_input(path)
            work = partial(_do_job, segment, outputs, out_dir.absolute())
            finished = run_all(work, plan.jobs(pending, options.overwrite))
            _record(finished, journal, progress_bar(len(pending), options.quiet))
            counts = Counter((row["status"], row["message"]) for row in rows(plan, films))
            earlier_films = plan.count_earlier_films()
            if not shard:
                write(plan)
                journal.join_and_close()
        unfinished = _write_if_last(shard, out, make_plan, write) if shard else set()
    return Summary(out.table, segment.model.info, counts, len(pending), earlier_films, unfinished)


def _write_if_last(
    shard: Shard, out: ResultFolder, make_plan: Callable[[Journal], Plan], write: Callable[[Plan], None]
) -> set[int]:
    """Write the tables if every film has its row. Otherwise return shards that have yet to finish.

    A shard closes its own journal before it reads the others'. Of several that end together, at least one
    therefore sees them all, and those that do write the same bytes.
    """
    while True:
        with closing(Journal(out.state)) as journal:
            plan = make_plan(journal)
            if unfinished := plan.unfinished_shards(shard):
                return unfinished
            partials = out.partial_outputs()
            try:
                write(plan)
            except FileNotFoundError:
                if journal.is_current():
                    raise
            # Otherwise a shard has begun a film again, and may have written newer tables already.
            if journal.is_current():
                for path in partials:
                    path.unlink(missing_ok=True)
                return set()


def _choose_workers(options: Options, out_dir: Path) -> Callable[..., Generator[tuple[Job, Any], None, None]]:
    if not options.ray:
        return partial(run_jobs, count=options.workers)
    from lungseg_monai.inference.batch.ray_workers import check_ray, run_jobs_on_ray

    check_ray(options.ray)
    shared = ResultFolder(out_dir.absolute()).state
    return partial(run_jobs_on_ray, count=options.workers, address=options.ray, shared=shared)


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


def _record(finished: Generator[tuple[Job, Any], None, None], journal: Journal, bar: tqdm) -> None:
    with closing(finished), bar:
        for job, cells in finished:
            if isinstance(cells, Crash):
                cells = no_result(Status.ERROR, f"the process that read the file crashed: {cells.cause}")
            journal.add(job.record._replace(cells=cells))
            bar.update()


def _do_job(segment: Segmenter, outputs: Outputs, out_dir: Path, job: Job) -> Cells:
    return predict_film(segment, outputs, out_dir, job.source, job.files)
