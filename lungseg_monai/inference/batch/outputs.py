"""The files that a film gets: a writer for each format, and where each file lies."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lungseg_monai.inference.formats import chexmask, coco
from lungseg_monai.inference.formats.overlay import draw_overlay
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.pictures import write_jpeg
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io import write_mask_nifti, write_mask_png
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.io.result_names import STATE_NAME, mask_folder
from lungseg_monai.processing.anatomy import HEART, LUNGS, MASKS

MASK_FOLDERS = {mask: mask_folder(mask) for mask in MASKS}


class Content(NamedTuple):
    """What goes into one file."""

    result: Result
    masks: tuple[str, ...]
    model: ModelInfo
    formats: tuple[str, ...]  # all that the film gets


class Gathered(NamedTuple):
    """One file for the whole run, made from every film's."""

    name: str
    write: Callable[..., None]


class Format(NamedTuple):
    suffix: str
    write: Callable[[Path, Content], None]
    folder: str = ""  # of a format with all of a film's masks in one file; others go by the mask
    gathered: Gathered | None = None
    needs_dicom: bool = False


def _write_png(path: Path, content: Content) -> None:
    write_mask_png(path, content.result.runs[content.masks[0]])


def _write_nifti(path: Path, content: Content) -> None:
    write_mask_nifti(path, getattr(content.result, content.masks[0]), content.result.film)


def _write_segmentation(path: Path, content: Content) -> None:
    from lungseg_monai.inference.dicom_results import write_segmentation

    write_segmentation(path, content.result, content.model, content.masks)


def _write_report(path: Path, content: Content) -> None:
    from lungseg_monai.inference.dicom_results import write_report

    write_report(path, content.result, content.model, content.masks, "dicom-seg" in content.formats)


def _write_overlay(path: Path, content: Content) -> None:
    write_jpeg(path, draw_overlay(content.result, content.masks))


def _gathered_format(name: str, part: Callable[..., Any], gather: Callable[..., None]) -> Format:
    def write(path: Path, content: Content) -> None:
        write_bytes(path, json.dumps(part(content.result, content.masks)).encode())

    return Format(".json", write, f"{STATE_NAME}/{Path(name).stem}", Gathered(name, gather))


FORMATS = {
    "png": Format(".png", _write_png),
    "nifti": Format(".nii.gz", _write_nifti),
    "dicom-seg": Format(".dcm", _write_segmentation, "dicom-seg", needs_dicom=True),
    "dicom-sr": Format(".dcm", _write_report, "dicom-sr", needs_dicom=True),
    "coco": _gathered_format("coco.json", coco.annotations, coco.gather),
    "chexmask": _gathered_format("chexmask.csv", chexmask.mask_cells, chexmask.gather),
    "overlay": Format(".jpg", _write_overlay, "overlay"),
}


class OutputFile(NamedTuple):
    path: str  # relative to the result folder
    masks: tuple[str, ...]
    format: str

    def is_possible(self, from_dicom: bool) -> bool:
        return from_dicom or not FORMATS[self.format].needs_dicom


@dataclass(frozen=True)
class Outputs:
    """What was asked for. The table names each mask's file in the first of `formats`."""

    masks: tuple[str, ...] = (LUNGS,)
    formats: tuple[str, ...] = ("png",)
    keep_rejected: bool = False

    def files(self, name: str) -> list[OutputFile]:
        """Return the files of the film that goes by `name`, a relative path with no ending."""
        files = []
        for kind in self.formats:
            folder, ending = FORMATS[kind].folder, name + FORMATS[kind].suffix
            if folder:
                files.append(OutputFile(f"{folder}/{ending}", self.masks, kind))
            else:
                files += [OutputFile(f"{MASK_FOLDERS[mask]}/{ending}", (mask,), kind) for mask in self.masks]
        return files

    @property
    def needed_masks(self) -> tuple[str, ...]:
        return (*self.masks, HEART) if "chexmask" in self.formats else self.masks

    @property
    def shown(self) -> str:
        """The masks in the files that hold several, or "" if no such file was asked for."""
        return ",".join(self.masks) if any(FORMATS[kind].folder for kind in self.formats) else ""

    def wanted_for(self, status: str) -> bool:
        return status in (Status.OK, Status.REVIEW) or (self.keep_rejected and status == Status.REJECTED)


EVERY_OUTPUT = Outputs(MASKS, tuple(FORMATS))
OUTPUTS_OF_SEVERAL_MASKS = Outputs(MASKS, tuple(kind for kind in FORMATS if FORMATS[kind].folder))
FILM_FOLDERS = (*MASK_FOLDERS.values(), *(kind.folder for kind in FORMATS.values() if kind.folder))
GATHERED_NAMES = tuple(kind.gathered.name for kind in FORMATS.values() if kind.gathered)
