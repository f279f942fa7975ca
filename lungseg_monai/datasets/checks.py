"""What must hold before a set is trained or scored on."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lungseg_monai.datasets.model import Case, Dataset, Problem
from lungseg_monai.datasets.reference import read_masks
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import read_shape

_MOST_LISTED = 20
_THREADS = 4  # each holds a few copies of a 20-megapixel mask


def check_dataset(dataset: Dataset) -> list[Problem]:
    """Return everything that is wrong with a set. Masks are decoded; of films, only the header."""
    return [*_file_problems(dataset), *_shared_patients(dataset), *_shared_films(dataset.cases)]


def require_sound(datasets: Iterable[Dataset]) -> None:
    """Raise one error that lists the problems of sets that are used together."""
    datasets = list(datasets)
    problems = [p for dataset in datasets for p in (*_file_problems(dataset), *_shared_patients(dataset))]
    problems += _shared_films([case for dataset in datasets for case in dataset.cases])
    if problems:
        raise LungsegError(describe_problems(problems))


def describe_problems(problems: Sequence[Problem]) -> str:
    lines = [f"the data has {len(problems)} problem{'s' * (len(problems) != 1)}:"]
    lines += [f"  {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  and {len(problems) - _MOST_LISTED} more, which `lungseg data check` lists")
    return "\n".join(lines)


def _file_problems(dataset: Dataset) -> list[Problem]:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        return [*dataset.problems, *filter(None, pool.map(_case_problem, dataset.cases))]
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest


def _case_problem(case: Case) -> Problem | None:
    def problem(kind: str, message: str) -> Problem:
        return Problem(case.dataset, kind, message)

    for path in (case.image, *case.masks.values()):
        if not path.is_file():
            return problem("missing pair", f"{path} does not exist")
    try:
        film = read_shape(case.image)
    except (LungsegError, OSError) as error:
        return problem("unreadable film", f"{case.image}: {error}")
    try:
        lungs = read_masks(case).lungs
    except (LungsegError, OSError) as error:
        return problem("unreadable mask", str(error))

    mask = next(iter(case.masks.values()))
    same_shape = math.isclose(film[0] / film[1], lungs.shape[0] / lungs.shape[1], rel_tol=0.01)
    if lungs.shape != film and not (case.resized_masks and same_shape):
        sizes = f"is {film[1]}×{film[0]} but {mask} is {lungs.shape[1]}×{lungs.shape[0]}"
        return problem("size mismatch", f"{case.image} {sizes}")
    if not lungs.any():
        return problem("empty mask", f"{mask} marks no lung")
    if np.concatenate([lungs[0], lungs[-1], lungs[:, 0], lungs[:, -1]]).mean() > 0.9:
        fix = "If its lungs are black, use the labels lungs=0,background=255"
        return problem("inverted mask", f"{mask} marks the film's whole border as lung. {fix}")
    return None


def _shared_patients(dataset: Dataset) -> Iterator[Problem]:
    by_patient = defaultdict(list)
    for case in dataset.cases:
        by_patient[case.patient].append(case)
    # Cases are named, and patients are not: the message may end up in a log.
    for cases in filter(_spans_splits, by_patient.values()):
        yield Problem(dataset.name, "patient in two splits", _one_of_each_split(cases))


def _shared_films(cases: Iterable[Case]) -> Iterator[Problem]:
    by_size, by_content = defaultdict(list), defaultdict(list)
    for case in cases:
        if case.image.is_file():
            by_size[case.image.stat().st_size].append(case)
    for same_size in filter(_spans_splits, by_size.values()):
        for case in same_size:
            by_content[file_digest(case.image)].append(case)
    for same in filter(_spans_splits, by_content.values()):
        yield Problem(same[0].dataset, "same film in two splits", _one_of_each_split(same))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _spans_splits(cases: Sequence[Case]) -> bool:
    return len({case.split for case in cases}) > 1


def _one_of_each_split(cases: Sequence[Case]) -> str:
    return " and ".join(f"{case.image} ({split})" for split, case in {c.split: c for c in cases}.items())
