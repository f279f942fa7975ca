"""The masks that `lungseg evaluate` is pointed at: which files they are, and what they mean."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from lungseg_monai.datasets import (
    Case,
    Dataset,
    Labels,
    Reference,
    load_manifest,
    parse_labels,
    read_mask,
    read_meaning,
    read_reference,
)
from lungseg_monai.datasets.documents import read_document
from lungseg_monai.datasets.masks import UnnamedLabels, decode_mask
from lungseg_monai.datasets.public import public_sets
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.evaluation.pairing import bare_stem, has_image_extension
from lungseg_monai.io import find_files, read_mask_pixels, read_radiograph
from lungseg_monai.io.result_names import STATE_NAME, TABLE_NAME, mask_folder
from lungseg_monai.io.spreadsheet import read_csv
from lungseg_monai.processing.anatomy import HEART, LUNGS, MASKS, WHOLE_LUNGS

_OWN_FOLDERS = {mask_folder(mask): mask for mask in MASKS}
_OWN_LABELS = parse_labels("right=1,left=2")
_FORMATS_WITH_SPACING = (".nii", ".gz", ".mha", ".mhd", ".nrrd", ".dcm")


@dataclass(frozen=True)
class MaskFiles:
    """A folder of masks, or one mask. Only lungseg's own output tells its meaning and labels."""

    paths: dict[PurePath, Path]  # by relative name
    meaning: str | None = None
    labels: Labels | None = None
    of_earlier_runs: int = 0


@dataclass(frozen=True)
class ReferenceFilm:
    names: list[PurePath]  # what its prediction may be called
    read: Callable[[], Reference]
    case: str
    patient: str = ""
    split: str = ""
    group: str = ""


@dataclass(frozen=True)
class References:
    dataset: str
    meaning: str | None
    labels: Labels | None
    films: list[ReferenceFilm]


def find_masks(path: Path, meaning: str | None) -> MaskFiles:
    """Return the masks at `path`. Of lungseg's own output, return those of `meaning`."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    if (path / TABLE_NAME).is_file():
        folders = map(mask_folder, sorted((LUNGS, WHOLE_LUNGS), key=lambda mask: mask != meaning))
        if own := next((path / name for name in folders if (path / name).is_dir()), None):
            path = own
        elif (path / STATE_NAME).is_dir():
            raise UsageError(f"{path} holds no masks of lungs. Run predict with --format png or nifti.")
    if path.is_file():
        paths = {PurePath(path.name): path}
    else:
        paths = {file.relative_to(path): file for file in find_files(path) if has_image_extension(file)}
    if not paths:
        raise UsageError(f"{path} holds no masks.")

    for folder in (path.resolve(), *path.resolve().parents):
        if folder.name in _OWN_FOLDERS and (folder.parent / TABLE_NAME).is_file():
            if _OWN_FOLDERS[folder.name] == HEART:
                raise UsageError(f"{path} holds masks of the heart, and only lungs are scored.")
            return _own_masks(paths, folder)
    return MaskFiles(paths)


def _own_masks(paths: dict[PurePath, Path], folder: Path) -> MaskFiles:
    def film(name: object) -> str:
        return str(name).removesuffix(".png").removesuffix(".nii.gz")

    # One prediction may have been written in both formats.
    as_png = {film(name) for name in paths if name.suffix == ".png"}
    paths = {name: file for name, file in paths.items() if name.suffix == ".png" or film(name) not in as_png}
    meaning = _OWN_FOLDERS[folder.name]
    rows = read_csv(folder.parent / TABLE_NAME)
    listed = {film(folder.parent / row.get(f"{meaning}_mask", "")) for row in rows}
    earlier = sum(film(file.resolve()) not in listed for file in paths.values())
    return MaskFiles(paths, meaning, _OWN_LABELS, earlier)


def read_lungs(path: Path, labels: Labels | None) -> Reference:
    """Read a mask with one label as lungs, whatever its value, and one with several by `labels`."""
    pixels = read_mask_pixels(path)
    if labels and np.count_nonzero(pixels == pixels.max()) != np.count_nonzero(pixels):
        with suppress(UnnamedLabels):  # the other values may be the soft edges of one label
            return decode_mask(pixels, labels)
    return decode_mask(pixels)


def find_references(
    path: Path, manifest: str | None, labels: Labels | None, meaning: str | None
) -> References:
    """Return the references at `path`: the cases of a manifest, or plain mask files."""
    if path.suffix in (".yaml", ".yml") and path.is_file():
        return _from_cases(load_manifest(path, path.parent), labels)
    masks = find_masks(path, meaning)
    if manifest is None:
        stated = masks.meaning or meaning or _meaning_by_names(masks)
        read = partial(read_mask, labels=labels) if labels else partial(read_lungs, labels=masks.labels)
        return References(path.resolve().name, stated, labels, _from_files(masks, read))

    # `path` may be a set's folder of masks, with its films one level up.
    for folder in (path, path.resolve().parent):
        with suppress(LungsegError):
            dataset = load_manifest(manifest, folder)
            if cases := tuple(case for case in dataset.cases if _has_mask_in(case, path)):
                return _from_cases(replace(dataset, cases=cases), labels)
    # These are masks without their films, or copies: the manifest still says what they mean.
    name = Path(manifest).stem
    is_public_description = Path(manifest).is_file() and "layouts" in read_document(Path(manifest))
    stated, its_labels = read_meaning(name if is_public_description else manifest, path)
    labels = labels or its_labels
    return References(name, stated, labels, _from_files(masks, partial(read_lungs, labels=labels)))


def _has_mask_in(case: Case, folder: Path) -> bool:
    """Either may be reached through a link, and a mask may itself be one."""
    spellings = (Path.absolute, Path.resolve)
    return any(full(mask).is_relative_to(full(folder)) for full in spellings for mask in case.masks.values())


def _meaning_by_names(masks: MaskFiles) -> str | None:
    """Recognise the public sets of whole lungs, whose masks look like any others."""
    stems = [bare_stem(name) for name in masks.paths]
    known = {
        bare_stem(PurePath(case))
        for public in public_sets().values()
        if public.meaning == WHOLE_LUNGS
        for case in public.splits
    }
    # Short names, such as 1 or 0001, occur in any set.
    return WHOLE_LUNGS if 2 * sum(stem in known and len(stem) > 8 for stem in stems) > len(stems) else None


def _from_files(masks: MaskFiles, read: Callable[[Path], Reference]) -> list[ReferenceFilm]:
    def read_with_spacing(path: Path) -> Reference:
        reference = read(path)
        if path.suffix.lower() not in _FORMATS_WITH_SPACING or not reference.lungs.any():
            return reference
        return replace(reference, spacing=read_radiograph(path).spacing)

    return [
        ReferenceFilm([name], partial(read_with_spacing, path), name.as_posix())
        for name, path in masks.paths.items()
    ]


def _from_cases(dataset: Dataset, labels: Labels | None) -> References:
    cases = [replace(case, labels=labels or case.labels) for case in dataset.cases]
    films = [
        ReferenceFilm(
            _names(case, dataset.root),
            partial(read_reference, case),
            case.id,
            case.patient,
            case.split,
            case.group,
        )
        for case in cases
    ]
    return References(dataset.name, dataset.meaning, cases[0].labels, films)


def _names(case: Case, root: Path) -> list[PurePath]:
    """A prediction is named after the case, the film or the reference mask."""
    files = [case.image.with_name(f"{case.image.name}.png"), case.image, case.masks.get("mask")]
    relative = (file.relative_to(root) if file.is_relative_to(root) else file for file in files if file)
    return [PurePath(case.dataset, f"{case.id}.png"), *relative]
