"""What must hold before a set is trained or scored on."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from lungseg_monai.datasets.masks import UnnamedLabels
from lungseg_monai.datasets.model import Case, Dataset, Problem
from lungseg_monai.datasets.reference import read_masks
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import read_radiograph, read_shape

UNNAMED_LABELS = "unnamed labels"
_MOST_LISTED = 20
_THREADS = 4  # each holds a few copies of a 20-megapixel mask
_PROBE_SIZE = 64


def check_dataset(dataset: Dataset, decode_films: bool = False) -> list[Problem]:
    """Return everything that is wrong with a set. Of films only the header is read, unless asked."""
    return check_files(dataset, decode_films) + check_splits([dataset])


def require_sound(datasets: Iterable[Dataset]) -> None:
    """Raise one error that lists the problems of sets that are used together."""
    datasets = list(datasets)
    problems = [problem for dataset in datasets for problem in check_files(dataset)] + check_splits(datasets)
    if problems:
        raise LungsegError(describe_problems(problems))


def describe_problems(problems: Sequence[Problem]) -> str:
    lines = [f"the data has {len(problems)} problem{'s' * (len(problems) != 1)}:"]
    lines += [f"  {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  and {len(problems) - _MOST_LISTED} more, which `lungseg data check` lists")
    return "\n".join(lines)


def check_files(dataset: Dataset, decode_films: bool = False) -> list[Problem]:
    """Return the unpaired files, and the first problem of each case."""
    unpaired = [
        Problem(dataset.name, "missing pair", f"{path} lacks its film or a mask") for path in dataset.unpaired
    ]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        found = pool.map(partial(_case_problem, decode_film=decode_films), dataset.cases)
        return [*unpaired, *filter(None, found)]
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest


def check_splits(datasets: Sequence[Dataset]) -> list[Problem]:
    """Return the patients that a set has in two splits, and the films that any of them have."""
    patients = [problem for dataset in datasets for problem in _shared_patients(dataset)]
    return [*patients, *_shared_films(case for dataset in datasets for case in dataset.cases)]


def _case_problem(case: Case, decode_film: bool) -> Problem | None:
    def problem(kind: str, message: str) -> Problem:
        return Problem(case.dataset, kind, message, case.id)

    for path in (case.image, *case.masks.values()):
        if not path.is_file():
            return problem("missing pair", f"{path} does not exist")
    try:
        film = (
            read_radiograph(case.image, min_size=_PROBE_SIZE).shape if decode_film else read_shape(case.image)
        )
    except (LungsegError, OSError) as error:
        return problem("unreadable film", f"{case.image}: {error}")
    if not case.masks:
        return None
    try:
        reference = read_masks(case)
    except UnnamedLabels as error:
        return problem(UNNAMED_LABELS, str(error))
    except (LungsegError, OSError) as error:
        return problem("unreadable mask", str(error))

    mask, lungs = next(iter(case.masks.values())), reference.lungs
    same_shape = math.isclose(film[0] / film[1], lungs.shape[0] / lungs.shape[1], rel_tol=0.01)
    if lungs.shape != film and not (case.resized_masks and same_shape):
        sizes = f"is {film[1]}×{film[0]} but {mask} is {lungs.shape[1]}×{lungs.shape[0]}"
        return problem("size mismatch", f"{case.image} {sizes}")
    if not lungs.any():
        return problem("empty mask", f"{mask} marks no lung")
    if np.concatenate([lungs[0], lungs[-1], lungs[:, 0], lungs[:, -1]]).mean() > 0.9:
        fix = "If its lungs are black, use the labels lungs=0,background=255"
        return problem("inverted mask", f"{mask} marks the film's whole border as lung. {fix}")
    if reference.sides is not None and _sides_are_swapped(case.image, reference.sides):
        fix = "Sides are the patient's: mend --labels, or give --swap-sides for a file for each side"
        return problem("swapped sides", f"{mask} has the right lung on the right of the picture. {fix}")
    return None


def _sides_are_swapped(image: Path, sides: np.ndarray) -> bool:
    def lead_of_right_lung(labels: np.ndarray) -> float:
        """From -1, the right lung lying to the left as it should, to 1."""
        right, left = np.argwhere(labels == 1), np.argwhere(labels == 2)
        if not (len(right) and len(left)):
            return -1
        down, across = right.mean(axis=0) - left.mean(axis=0)
        return across / (math.hypot(down, across) or 1)

    step = max(1, min(sides.shape) // _PROBE_SIZE)
    sides = sides[::step, ::step]
    if lead_of_right_lung(sides) < -0.7:
        return False
    try:  # the file may hold the film turned or mirrored
        film = read_radiograph(image, min_size=_PROBE_SIZE)
    except LungsegError:
        return False
    return not film.doubts and lead_of_right_lung(film.to_upright(sides)) > 0.7


def _shared_patients(dataset: Dataset) -> Iterator[Problem]:
    by_patient = defaultdict(list)
    for case in dataset.cases:
        by_patient[case.patient.strip().casefold()].append(case)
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
