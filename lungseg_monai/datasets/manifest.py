"""A user's own set, stored as one YAML file that lists its cases."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from lungseg_monai.datasets.documents import VERSION, VERSION_KEY, read_flag
from lungseg_monai.datasets.labels import parse_labels
from lungseg_monai.datasets.model import MASK_ROLES, MASKLESS, MEANINGS, Case, Dataset, has_whole_mask
from lungseg_monai.datasets.splits import split_named
from lungseg_monai.datasets.tables import spellings
from lungseg_monai.errors import LungsegError, did_you_mean
from lungseg_monai.io.atomic import atomic_path

_TEXT_KEYS = ("name", "title", "meaning", "terms", "credit", "labels", "trainable", "resized_masks")
_CASE_KEYS = ("id", "patient", "split", "group", "image", *MASK_ROLES)


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise LungsegError(f"a set's name is made of letters, digits, '_', '-' and '.', unlike '{name}'")
    return name


def is_manifest(path: Path) -> bool:
    return path.is_file() and VERSION_KEY.encode() in path.read_bytes()


def parse_manifest(document: dict[str, Any], path: Path) -> Dataset:
    """Build the set that the manifest at `path` describes. None of its files is opened."""
    try:
        # Relative paths are followed from where the file really lies, as the system follows `..`.
        return _parse(document, path.resolve().parent)
    except LungsegError as error:
        raise LungsegError(f"{path}: {error}") from error


def _parse(document: dict[str, Any], folder: Path) -> Dataset:
    entries = document.pop("cases", None)
    unpaired = document.pop("unpaired", None) or []
    if not isinstance(unpaired, list) or not all(isinstance(file, str) for file in unpaired):
        raise LungsegError("'unpaired' must be a list of paths")
    _check_keys(document, (*_TEXT_KEYS, "cases", "unpaired"), required=("name", "meaning"))
    if not isinstance(entries, list) or not entries:
        raise LungsegError("'cases' must be a list of at least one case")
    name = check_name(document["name"])
    meaning = re.sub("[- ]", "_", document["meaning"].lower())
    if meaning not in MEANINGS + MASKLESS:
        raise LungsegError(
            f"'meaning' must be {' or '.join(MEANINGS + MASKLESS)}, not '{document['meaning']}'"
        )
    labels = parse_labels(document["labels"]) if document.get("labels") else None
    resized_masks = read_flag(document, "resized_masks")

    cases: dict[str, Case] = {}
    for number, entry in enumerate(entries, 1):
        try:
            _check_keys(entry, _CASE_KEYS, required=("id", "patient", "split", "image"))
            files = {role: _locate(folder, entry[role]) for role in ("image", *MASK_ROLES) if entry.get(role)}
            image = files.pop("image")
            if meaning in MASKLESS and files:
                raise LungsegError(f"a set that is {meaning} has no masks")
            if meaning not in MASKLESS and not has_whole_mask(files):
                raise LungsegError("it needs either 'mask', or 'right' and 'left'")
            case_id = _check_id(entry["id"], cases)
            cases[case_id.casefold()] = Case(
                dataset=name,
                id=case_id,
                patient=entry["patient"],
                split=split_named(entry["split"]),
                image=image,
                masks=files,
                labels=labels,
                group=entry.get("group", ""),
                resized_masks=resized_masks,
            )
        except LungsegError as error:
            raise LungsegError(f"case {number}: {error}") from error
    return Dataset(
        name=name,
        title=document.get("title") or name,
        meaning=meaning,
        cases=tuple(cases.values()),
        root=folder,
        terms=document.get("terms", ""),
        credit=document.get("credit", ""),
        trainable=read_flag(document, "trainable", default=True),
        unpaired=tuple(filter(os.path.exists, (folder / file for file in unpaired))),
    )


def _locate(folder: Path, name: str) -> Path:
    places = spellings(folder, name)
    return Path(os.path.normpath(next(filter(os.path.exists, places), places[0])))


def _check_keys(entry: Any, known: Collection[str], required: Collection[str]) -> None:
    if not isinstance(entry, dict):
        raise LungsegError(f"expected the keys {', '.join(required)}")
    for key, value in entry.items():
        if key not in known:
            raise LungsegError(f"unknown key '{key}'. {did_you_mean(key, known)}")
        if not isinstance(value, str) or "\0" in value:
            raise LungsegError(f"'{key}' must be plain text")
    if missing := [key for key in required if not entry.get(key)]:
        raise LungsegError(f"'{missing[0]}' is missing")


def _check_id(case_id: str, taken: Collection[str]) -> str:
    """Outputs are named by id, so it must stay inside their folder and differ on any file system."""
    if re.search(r"[\\:]", case_id) or {"", ".", ".."} & set(case_id.split("/")):
        raise LungsegError(f"the id '{case_id}' cannot serve as a relative path")
    if case_id.casefold() in taken:
        raise LungsegError(f"the id '{case_id}' is used twice")
    return case_id


def write_manifest(dataset: Dataset, path: Path) -> None:
    """Store a set whose cases share their labels, with paths relative to `path` where possible."""
    folder = path.parent.resolve()
    first = dataset.cases[0]
    header = {
        VERSION_KEY: VERSION,
        "name": dataset.name,
        "title": dataset.title,
        "meaning": dataset.meaning,
        "labels": str(first.labels or ""),
        "resized_masks": first.resized_masks,
        "trainable": dataset.trainable,
        "terms": dataset.terms,
        "credit": dataset.credit,
    }
    cases = [
        {"id": case.id, "patient": case.patient, "split": case.split}
        | ({"group": case.group} if case.group else {})
        | {role: _stored_path(file, folder) for role, file in {"image": case.image, **case.masks}.items()}
        for case in dataset.cases
    ]
    document = header | {"cases": cases}
    if dataset.unpaired:
        document["unpaired"] = [_stored_path(file, folder) for file in dataset.unpaired]
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as file:
        yaml.safe_dump(
            document, file, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000
        )


def _stored_path(file: Path, folder: Path) -> str:
    if re.search("[\ud800-\udfff]", str(file)):
        raise LungsegError(f"the name {os.fsencode(file)!r} is not UTF-8. Rename the file")
    # With nothing in common but the root, the two will not be moved together.
    if file.parts[:2] != folder.parts[:2]:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()
