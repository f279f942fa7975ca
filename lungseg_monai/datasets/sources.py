"""The films and masks that a user's folder, CSV table or Decathlon JSON lists."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lungseg_monai.datasets.labels import Labels, parse_labels, part_named
from lungseg_monai.datasets.model import MASK_ROLES, has_whole_mask
from lungseg_monai.datasets.pairing import Entry, NamedFile, name_files, pair_files, strip_extension
from lungseg_monai.datasets.splits import SPLIT_WORDS, split_named
from lungseg_monai.datasets.tables import TABLE_SUFFIXES, NoHeader, Row, read_table, resolve_path
from lungseg_monai.errors import LungsegError, UsageError

_COLUMNS = {
    "image": (
        "image",
        "images",
        "img",
        "film",
        "cxr",
        "xray",
        "radiograph",
        "dicom",
        "file",
        "path",
        "input",
    ),
    "mask": (
        "mask",
        "masks",
        "lungmask",
        "lungsmask",
        "segmentation",
        "seg",
        "lungs",
        "label",
        "labels",
        "gt",
    ),
    "right": ("right", "rightlung", "rightmask", "rightlungmask", "maskright"),
    "left": ("left", "leftlung", "leftmask", "leftlungmask", "maskleft"),
    "heart": ("heart", "heartmask"),
    "patient": ("patientid", "patient", "subjectid", "subject", "pid", "mrn", "patientno", "patientnumber"),
    "split": ("split", "subset", "partition", "set"),
    "group": ("group",),
}


@dataclass
class Listing:
    entries: list[Entry]
    unpaired: list[Path] = field(default_factory=list)
    labels: Labels | None = None
    listed_in: Path | None = None


def read_source(source: Path, mask_folders: Sequence[Path] = ()) -> Listing:
    """List a folder or a file. A folder's own dataset.json or table of cases is honoured."""
    if source.is_dir():
        return (
            Listing(*pair_files(name_files(source, mask_folders))) if mask_folders else _read_folder(source)
        )
    if mask_folders:
        raise UsageError(f"folders of masks go with a folder of films, and {source} is a file")
    if source.suffix.lower() == ".json":
        return _read_decathlon(source, _read_json(source))
    if source.suffix.lower() in TABLE_SUFFIXES:
        return _read_rows(source, read_table(source, _COLUMNS), _Folder(source.parent))
    raise UsageError(f"{source} is not a folder, a zip or tar archive, a CSV table or a Decathlon JSON file")


class _Folder:
    """A folder's images, which are only listed if a table leaves something to be looked up."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def files(self) -> list[NamedFile]:
        return name_files(self.path)

    @cached_property
    def masks(self) -> dict[Path, dict[str, Path]]:
        return {entry.image: entry.masks for entry in pair_files(self.files)[0]}

    @cached_property
    def _by_name(self) -> dict[tuple[bool, str], list[Path]]:
        by_name = defaultdict(list)
        for file in self.files:
            for name in {file.path.name, strip_extension(file.path.name)}:
                by_name[file.is_film, name].append(file.path)
        return by_name

    def find(self, cell: str, table: Path, is_film: bool) -> Path:
        """Return the file in a cell, which is a path or the bare name of a single film or mask."""
        path = real_path(resolve_path(cell, table))
        if not path.exists() and len(same := self._by_name.get((is_film, cell), [])) == 1:
            return same[0]
        return path

    def is_mask(self, cell: str, table: Path) -> bool:
        return strip_extension(cell) != cell or (bool(cell) and self.find(cell, table, False).is_file())


def real_path(path: Path) -> Path:
    """Return an absolute path without `..`. A link to a file keeps its own name."""
    return path.parent.resolve() / path.name


def _read_folder(path: Path) -> Listing:
    inside = [child for child in path.glob("[!.]*") if child.name != "__MACOSX"]
    if len(inside) == 1 and inside[0].is_dir() and not inside[0].is_symlink():  # as archives unpack
        return _read_folder(inside[0])
    labels = None
    if (description := path / "dataset.json").is_file():
        document = _read_json(description)
        if "training" in document:
            return _read_decathlon(description, document)
        labels = _read_labels(document)  # nnU-Net's has no lists

    tables = {}
    for table in sorted(child for child in inside if child.suffix.lower() in (".csv", ".tsv")):
        with suppress(NoHeader):
            rows = read_table(table, _COLUMNS)
            if rows and rows[0].cells.keys() & {"patient", "split"}:
                tables[table] = rows
    if len(tables) > 1:
        raise LungsegError(
            f"{' and '.join(map(str, tables))} all list films. Give one of them, not the folder"
        )
    folder = _Folder(path)
    if not tables:
        return Listing(*pair_files(folder.files), labels)
    table, rows = tables.popitem()
    listing = _read_rows(table, rows, folder)
    used = {file for entry in listing.entries for file in (entry.image, *entry.masks.values())}
    listing.unpaired += [file.path for file in folder.files if real_path(file.path) not in used]
    return listing


def _read_rows(table: Path, rows: Sequence[Row], folder: _Folder) -> Listing:
    listing = Listing([], listed_in=table)
    # A column called "label" or "left" may hold findings instead of files.
    roles = [
        role for role in MASK_ROLES if any(folder.is_mask(row.cells.get(role, ""), table) for row in rows)
    ]
    for line, cells in rows:
        try:
            if not cells["image"]:
                raise LungsegError("the row names no image")
            image = folder.find(cells["image"], table, is_film=True)
            named = {role: cells[role] for role in roles if cells[role]}
            masks = {role: folder.find(cell, table, is_film=False) for role, cell in named.items()}
            if not roles:
                masks = folder.masks.get(image, {})
            if {"right", "left"} <= masks.keys():
                masks.pop("mask", None)
            if not has_whole_mask(masks):
                listing.unpaired.append(image)
                continue
            split = split_named(cells["split"]) if cells.get("split") else ""
        except LungsegError as error:
            raise LungsegError(f"{table}, line {line}: {error}") from error
        listing.entries.append(Entry(image, masks, cells.get("patient", ""), split, cells.get("group", "")))
    return listing


def _read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise LungsegError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise LungsegError(f"{path} is not a Decathlon file: it has no 'training' list")
    return {key.strip().lower(): value for key, value in document.items()}


def _read_decathlon(path: Path, document: dict[str, Any]) -> Listing:
    listing = Listing([], labels=_read_labels(document), listed_in=path)
    lists = {key: items for key, items in document.items() if key in SPLIT_WORDS and isinstance(items, list)}
    if not lists:
        raise LungsegError(f"{path} is not a Decathlon file: it has no 'training' list")
    for key, items in lists.items():
        for number, item in enumerate(items, 1):
            cells = {name.strip().lower(): v for name, v in item.items()} if isinstance(item, dict) else {}
            if SPLIT_WORDS[key] == "test" and not cells.get("label"):
                continue  # the Decathlon withholds the labels of its test films
            image, label = (_single(cells.get(name)) for name in ("image", "label"))
            if not image or not label:
                raise LungsegError(f"{path}: item {number} of '{key}' needs one 'image' and one 'label' path")
            image_file, label_file = (real_path(resolve_path(name, path)) for name in (image, label))
            patient = cells.get("patient", cells.get("patient_id"))
            patient = "" if patient is None else str(patient)
            listing.entries.append(Entry(image_file, {"mask": label_file}, patient, SPLIT_WORDS[key]))
    return listing


def _single(value: Any) -> str:
    """MONAI lists a film's channels, of which there is one."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return value.strip() if isinstance(value, str) and "\0" not in value else ""


def _read_labels(document: dict[str, Any]) -> Labels | None:
    """Return the labels whose names are known: {"1": "left lung"}, or nnU-Net's {"left lung": 1}."""
    given = document.get("labels")
    pairs = [(str(key), str(value)) for key, value in given.items()] if isinstance(given, dict) else []
    items = [
        f"{part}={value}"
        for pair in pairs
        for name, value in (pair, pair[::-1])
        if (part := part_named(name)) and (part, value) != ("background", "0")
    ]
    # A lone "lung": 1 adds nothing, and such masks are often saved as 0 and 255 all the same.
    if len(pairs) > 2:
        with suppress(UsageError):  # masks that need labels will ask for them
            return parse_labels(",".join(items))
    return None
