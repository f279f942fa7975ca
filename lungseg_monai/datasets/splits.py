"""Splits by patient."""

import hashlib
from collections.abc import Sequence

from lungseg_monai.errors import LungsegError, UsageError

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "tr"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "ts"), "test"),
}


def split_named(word: str) -> str:
    """Return the split that people mean by a word such as "Val"."""
    if split := SPLIT_WORDS.get(word.strip().lower()):
        return split
    raise LungsegError(f"the split must be train, validation or test, not '{word}'")


def assign_splits(patients: Sequence[str], given: Sequence[str], validation: float, test: float) -> list[str]:
    """Return each film's split. `given` holds those that the source states, and "" for the rest.

    A patient's split follows from their id alone, so it stays as films are added. Where that leaves
    a wanted split empty, the patient nearest to it fills it. If the source states training films
    but no validation or test films, those are drawn from its training films.
    """
    if not (validation > 0 and test >= 0 and validation + test < 1):
        raise UsageError("the validation share must be above 0, and with the test share stay below 1")
    wanted = {"validation": validation, "test": test}
    shares = {split: share for split, share in wanted.items() if share and split not in given}
    # A patient with any film outside training stays where the source says, even if that is two splits.
    fixed = {
        patient: split for patient, split in zip(patients, given, strict=True) if split not in ("", "train")
    }
    free = sorted(set(patients) - fixed.keys(), key=_position)
    if free and len(free) <= len(shares):
        raise LungsegError(
            f"too few patients ({len(free)}) to fill train and {' and '.join(shares)}. "
            "If there are more, name them in a patient column or by --patient-pattern"
        )

    drawn = dict.fromkeys(free, "train")
    room = len(free) - 1  # one is always left to train on
    if free and "validation" in shares:
        count = sum(_position(patient) < validation for patient in free)
        count = min(max(count, 1), room - ("test" in shares))
        drawn |= dict.fromkeys(free[:count], "validation")
        room -= count
    if free and "test" in shares:
        count = sum(_position(patient) >= 1 - test for patient in free)
        drawn |= dict.fromkeys(free[-min(max(count, 1), room) :], "test")
    return [
        drawn.get(patient) or split or fixed[patient] for patient, split in zip(patients, given, strict=True)
    ]


def _position(patient: str) -> float:
    """A number from 0 to 1 that is the same on every machine."""
    return int.from_bytes(hashlib.sha256(patient.encode(errors="replace")).digest()[:6]) / 2**48
