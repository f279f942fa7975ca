"""The public sets that `data_manifests/` describes, and how each is recognised on disk."""

import csv
import itertools
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lungseg_monai.datasets.documents import read_document, read_flag
from lungseg_monai.datasets.labels import parse_labels
from lungseg_monai.datasets.layouts import Folders, Layout, find_copies
from lungseg_monai.datasets.model import MASK_ROLES, Case, Dataset
from lungseg_monai.resources import MANIFESTS_DIR

_Files = dict[str, dict[str, Path]]


@dataclass(frozen=True)
class PublicSet:
    """A set's description. `data_manifests/README.md` explains the fields."""

    name: str
    title: str
    meaning: str
    credit: str
    terms: str
    trainable: bool
    trainable_group: str
    downloads: tuple[str, ...]
    by_hand: str
    splits: dict[str, dict[str, str]]
    """Rows of the split table, by lower-case id."""
    test_ids: str
    films_without_masks: bool
    field_mm: tuple[float, float] | None
    resized_masks: bool
    layouts: tuple[Layout, ...]

    def case_id(self, name: str) -> str | None:
        if row := self.splits.get(name.lower()):
            return row["id"]
        return name if self.test_ids and re.fullmatch(self.test_ids, name) else None

    def has_files(self, folders: Folders) -> bool:
        """Whether any film or mask of the set is there."""
        return any(find_copies(layout.image | layout.masks, folders, self.case_id) for layout in self.layouts)

    def is_complete(self, dataset: Dataset) -> bool:
        return len(dataset.cases) >= len(self.splits)

    def recognise(self, folders: Folders) -> Dataset | None:
        """Return the fullest copy of the set. Ties go to the earlier layout, then the nearest masks."""
        copies = []
        for order, layout in enumerate(self.layouts):
            film_copies = find_copies(layout.image, folders, self.case_id)
            mask_copies = find_copies(layout.masks, folders, self.case_id) if layout.masks else film_copies
            for (films_at, films), (masks_at, masks) in itertools.product(
                film_copies.items(), mask_copies.items()
            ):
                if pairs := len(films.keys() & masks.keys()):
                    root = Path(os.path.commonpath([films_at, masks_at]))
                    steps = len(films_at.parts) + len(masks_at.parts) - 2 * len(root.parts)
                    copies.append(((-pairs, order, steps, len(root.parts)), layout, films, masks))
        return self._dataset(*min(copies, key=lambda copy: copy[0])[1:]) if copies else None

    def _dataset(self, layout: Layout, films: _Files, masks: _Files) -> Dataset:
        cases: list[Case] = []
        unpaired: list[Path] = []
        for name in sorted(films.keys() | masks.keys()):
            files = films.get(name, {}) | masks.get(name, {})
            if not files.keys() >= {"image", *layout.masks}:
                if name in masks or not self.films_without_masks:
                    unpaired.append(next(iter(files.values())))
                continue
            row = self.splits.get(name.lower(), {"patient": name, "split": "test"})
            cases.append(
                Case(
                    dataset=self.name,
                    id=name,
                    patient=row["patient"],
                    split=row["split"],
                    image=files["image"],
                    masks={role: files[role] for role in layout.masks},
                    labels=layout.labels,
                    group=row.get("group", ""),
                    field_mm=self.field_mm,
                    resized_masks=self.resized_masks,
                )
            )
        return Dataset(
            name=self.name,
            title=self.title,
            meaning=self.meaning,
            cases=tuple(cases),
            root=Path(
                os.path.commonpath(
                    [next(iter(films.values()))["image"], *next(iter(masks.values())).values()]
                )
            ),
            terms=self.terms,
            credit=self.credit,
            trainable=self.trainable,
            trainable_group=self.trainable_group,
            unpaired=tuple(unpaired),
        )


@cache
def public_sets() -> dict[str, PublicSet]:
    sets = (read_public_set(path) for path in sorted(MANIFESTS_DIR.glob("*.yaml")))
    return {public.name: public for public in sets}


def read_public_set(path: Path) -> PublicSet:
    document = read_document(path)
    splits = {}
    if "splits" in document:
        with (path.parent / document["splits"]).open(encoding="utf-8", newline="") as file:
            splits = {row["id"].lower(): row for row in csv.DictReader(file)}
    field = document.get("field_mm")
    return PublicSet(
        **{key: document[key] for key in ("name", "title", "meaning", "credit", "terms")},
        trainable=read_flag(document, "trainable", default=True),
        trainable_group=document.get("trainable_group", ""),
        downloads=tuple(document.get("downloads", ())),
        by_hand=document.get("by_hand", ""),
        splits=splits,
        test_ids=document.get("test_ids", ""),
        films_without_masks=read_flag(document, "films_without_masks"),
        field_mm=(float(field[0]), float(field[1])) if field else None,
        resized_masks=read_flag(document, "resized_masks"),
        layouts=tuple(map(_read_layout, document["layouts"])),
    )


def _read_layout(entry: dict[str, Any]) -> Layout:
    def patterns(*roles: str) -> dict[str, list[str]]:
        given = {role: entry[role] for role in roles if role in entry}
        return {role: [value] if isinstance(value, str) else value for role, value in given.items()}

    labels = parse_labels(entry["labels"]) if "labels" in entry else None
    return Layout(patterns("image"), patterns(*MASK_ROLES), labels)
