"""One COCO file for a run, gathered from a small file for each film."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import cv2
import numpy as np

from lungseg_monai import __version__
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.inference.structures import STRUCTURES, structures_in
from lungseg_monai.io.atomic import atomic_path

_INFO = {"description": "Masks by lungseg. Sides are the patient's.", "version": __version__}


def encode(inside: np.ndarray) -> str:
    """Return COCO's compressed run lengths, as `pycocotools.mask.encode` does."""
    by_column = cv2.transpose(inside.view(np.uint8)).view(bool).ravel()
    counts = np.diff(np.flatnonzero(np.diff(by_column, prepend=False)), prepend=0, append=inside.size)
    # From the fourth on, a count is stored as its difference from the one two before.
    steps = np.concatenate([counts[:3], counts[3:] - counts[1:-2]])
    text = bytearray()
    for step in steps.tolist():
        # Five bits a character, lowest first, until what is left is a signed number of five bits.
        while not -16 <= step < 16:
            text.append(ord("0") + (step & 31 | 32))
            step >>= 5
        text.append(ord("0") + (step & 31))
    return text.decode()


def annotations(result: Result, masks: Collection[str]) -> list[dict[str, Any]]:
    """Return a film's annotations, without their ids. A structure that was not found has none."""
    found = []
    for structure in structures_in(result, masks):
        if area := result.runs[structure.mask].area(structure.label):
            inside = getattr(result, structure.mask) == structure.label
            found.append(
                {
                    "category_id": STRUCTURES.index(structure) + 1,
                    "segmentation": {"size": inside.shape, "counts": encode(inside)},
                    "area": area,
                    "bbox": cv2.boundingRect(inside.view(np.uint8)),
                    "iscrowd": 0,
                }
            )
    return found


def gather(path: Path, films: Callable[[], Iterator[tuple[dict, Path]]], masks: Collection[str]) -> None:
    """Write the file from each film's row and `annotations`, holding one film at a time."""
    categories = (
        {"id": number, "name": structure.name, "supercategory": structure.mask}
        for number, structure in enumerate(STRUCTURES, start=1)
        if structure.mask in masks
    )
    images = (
        {"id": row["number"], "file_name": row["input"], "height": row["rows"], "width": row["columns"]}
        | {"status": row["status"], "quality": row["quality"]}
        for row, _ in films()
    )
    scored = (
        {"image_id": row["number"], **annotation, "score": row["quality"]}
        for row, part in films()
        for annotation in json.loads(part.read_bytes())
    )
    with atomic_path(path) as partial, partial.open("w") as file:
        file.write(f'{{"info": {json.dumps(_INFO)},\n"licenses": []')
        _add_list(file, "categories", categories)
        _add_list(file, "images", images)
        _add_list(file, "annotations", ({"id": number, **one} for number, one in enumerate(scored, start=1)))
        file.write("}\n")


def _add_list(file: TextIO, name: str, items: Iterable[dict]) -> None:
    file.write(f',\n"{name}": [')
    for index, item in enumerate(items):
        file.write((",\n" if index else "\n") + json.dumps(item))
    file.write("]")
