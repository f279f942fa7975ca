"""From a user's films and masks to a checked set, split by patient."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lungseg_monai.datasets.checks import UNNAMED_LABELS, check_files, check_splits
from lungseg_monai.datasets.labels import Labels
from lungseg_monai.datasets.model import Case, Dataset, Problem
from lungseg_monai.datasets.pairing import Entry, strip_extension
from lungseg_monai.datasets.patients import find_patient
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.datasets.sources import Listing
from lungseg_monai.datasets.splits import assign_splits
from lungseg_monai.errors import LungsegError


@dataclass(frozen=True)
class AddOptions:
    """The options of `lungseg data add`."""

    name: str
    meaning: str = "lungs"
    labels: Labels | None = None
    patient_pattern: re.Pattern[str] | None = None
    validation: float = 0.1
    test: float = 0.0
    resized_masks: bool = False
    swap_sides: bool = False
    skip_bad: bool = False


@dataclass(frozen=True)
class Added:
    dataset: Dataset
    problems: list[Problem]
    skipped: list[Problem]
    patients_told: Counter[str]
    """How many films had their patient told in each way."""


def build_dataset(listing: Listing, options: AddOptions) -> Added:
    """Name, check and split the listed films. Masks whose labels have no meaning are refused."""
    if not listing.entries:
        raise LungsegError(_nothing_paired(listing))
    entries = sorted(listing.entries, key=lambda entry: entry.image)
    root = Path(os.path.commonpath([entry.image.parent for entry in entries]))
    names = [entry.image.relative_to(root).as_posix() for entry in entries]
    patients = [
        find_patient(entry, name, options.patient_pattern) for entry, name in zip(entries, names, strict=True)
    ]
    cases = [
        Case(
            dataset=options.name,
            id=case_id,
            patient=patient,
            split=entry.split,
            image=entry.image,
            masks=_swapped(entry) if options.swap_sides else entry.masks,
            labels=options.labels or listing.labels,
            group=entry.group,
            resized_masks=options.resized_masks,
        )
        for entry, case_id, (patient, _) in zip(entries, _make_ids(names), patients, strict=True)
    ]

    unpaired = tuple(dict.fromkeys(listing.unpaired))
    dataset = Dataset(options.name, options.name, options.meaning, tuple(cases), root, unpaired=unpaired)
    problems, skipped = check_files(dataset, decode_films=True), []
    if unnamed := [problem for problem in problems if problem.kind == UNNAMED_LABELS]:
        raise LungsegError(unnamed[0].message)
    if options.skip_bad:
        bad = {problem.case for problem in problems}
        if not (cases := [case for case in cases if case.id not in bad]):
            raise LungsegError(f"no case is sound. The last problem is {problems[-1]}")
        problems, skipped, unpaired = [], problems, ()

    trainable = not _may_only_be_measured(cases)
    given = [case.split if trainable else "test" for case in cases]
    splits = assign_splits([case.patient for case in cases], given, options.validation, options.test)
    cases = [replace(case, split=split) for case, split in zip(cases, splits, strict=True)]
    dataset = replace(dataset, cases=tuple(cases), unpaired=unpaired, trainable=trainable)
    return Added(dataset, problems + check_splits([dataset]), skipped, Counter(how for _, how in patients))


def _may_only_be_measured(cases: Sequence[Case]) -> bool:
    """A public set's terms hold for a copy of it under another name."""
    stems = [strip_extension(case.image.name) for case in cases]
    return any(not public.trainable and all(map(public.case_id, stems)) for public in public_sets().values())


def _swapped(entry: Entry) -> dict[str, Path]:
    return {{"right": "left", "left": "right"}.get(role, role): path for role, path in entry.masks.items()}


def _make_ids(names: Sequence[str]) -> list[str]:
    """Drop each extension unless it tells two films apart, and number what is still alike."""
    names = [re.sub(r"[\\:]", "_", name) for name in names]
    stems = Counter(strip_extension(name).casefold() for name in names)
    ids: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        stem = strip_extension(name)
        case_id = base = stem if stems[stem.casefold()] == 1 else name
        while case_id.casefold() in ids:
            repeats[base] += 1
            case_id = f"{base}-{repeats[base] + 1}"
        ids[case_id.casefold()] = case_id
    return list(ids.values())


def _nothing_paired(listing: Listing) -> str:
    if not listing.unpaired:
        return "found no films"
    return (
        f"found no mask for any film, such as {listing.unpaired[0]}. A mask has its film's name, and lies "
        "in a folder like masks/ or ends in _mask. Otherwise name the folder of films and that of masks, "
        "or list the pairs in a CSV file with the columns image and mask"
    )
