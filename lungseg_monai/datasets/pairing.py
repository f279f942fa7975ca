"""Which files in a user's folders are films, and which masks belong to them, told by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from lungseg_monai.datasets.model import has_whole_mask
from lungseg_monai.datasets.splits import SPLIT_WORDS
from lungseg_monai.errors import LungsegError
from lungseg_monai.io import NotAnImage, find_files, read_shape

_EXTENSION = re.compile(
    r"\.(?:png|jpe?g|jp2|tiff?|gif|bmp|webp|p[bgp]m|nii(?:\.gz)?|mh[ad]|nrrd|dcm|dicom|img)$", re.IGNORECASE
)
_WORDS = {
    "mask": r"masks?|labels?|segmentations?|segs?|annotations?|references?|gt|ground[-_ ]?truths?",
    "image": r"images?|imgs?|films?|cxrs?|x[-_ ]?rays?|radiographs?|dicoms?|dcm|scans?|originals?",
    "right": "right",
    "left": "left",
    "heart": "hearts?",
    "lungs": "lungs?",
    "filler": "manual|binary|chest|png|jpe?g",
}
_WORD = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items()), re.IGNORECASE)
_RUN = "(?:{0})(?:[-_. ]*(?:{0}))*".format("|".join(_WORDS.values()))
_PREFIX = re.compile(rf"^{_RUN}(?:[-_. ]+|$|(?=\d)|(?-i:(?=[A-Z][a-z])))", re.IGNORECASE)
_SUFFIX = re.compile(rf"(?:[-_. ]+|(?<=\d)){_RUN}$", re.IGNORECASE)
_SIDES = ("right", "left", "heart")


@dataclass
class Entry:
    """A film with its masks, and whatever else its source says of it."""

    image: Path
    masks: dict[str, Path] = field(default_factory=dict)
    patient: str = ""
    split: str = ""
    group: str = ""


class NamedFile(NamedTuple):
    path: Path
    key: tuple[str, ...]
    """Its folders and stem, without the words that say what kind of file it is."""
    words: tuple[frozenset[str], ...]
    """The kinds of those words, for each folder and then the stem."""
    is_film: bool


def strip_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def name_files(folder: Path, mask_folders: Sequence[Path] = ()) -> list[NamedFile]:
    """Tell films from masks: by `mask_folders` if any are given, and else by names such as `masks/`."""
    named = []
    for root in (folder, *mask_folders):
        others = [other for other in (folder, *mask_folders) if other != root]
        files = list(filter(_is_image, find_files(root, exclude=others)))
        # The name of a folder that holds everything, such as "Lung Segmentation", says nothing.
        start = len(Path(os.path.commonpath([file.parent for file in files] or [root])).parts)
        for file in files:
            parts = (*file.parts[start:-1], strip_extension(file.name))
            rests, words = zip(*map(_split_name, parts), strict=True)
            is_film = root == folder and (bool(mask_folders) or _is_film(words))
            if root != folder:
                words = (_split_name(root.name)[1], *words)
            named.append(NamedFile(file, tuple(filter(None, rests)), words, is_film))
    return named


def pair_files(files: Sequence[NamedFile]) -> tuple[list[Entry], list[Path]]:
    """Return the films that have their masks, and the files that are left over."""
    films: dict[tuple[str, ...], list[tuple[NamedFile, Entry]]] = defaultdict(list)
    for film in (file for file in files if file.is_film):
        split = next((SPLIT_WORDS[part] for part in film.key[:-1] if part in SPLIT_WORDS), "")
        films[film.key].append((film, Entry(film.path, split=split)))

    for mask in (file for file in files if not file.is_film):
        fitting = films.get(mask.key, [])
        if len(fitting) > 1:  # x.png and x.dcm, or x_left.png and x_right.png, are told apart in full
            closer = [pair for pair in fitting if _spelled_in(pair[0].path, mask.path)]
            if len(closer) != 1:
                raise _ambiguous("films", fitting[0][0].path, fitting[1][0].path, mask.path)
            fitting = closer
        for film, entry in fitting:
            role = _role(mask, film)
            if entry.masks.setdefault(role, mask.path) != mask.path:
                raise _ambiguous("masks", entry.masks[role], mask.path, film.path)

    entries = [entry for same in films.values() for _, entry in same]
    used = {path for entry in entries if "mask" in entry.masks for path in entry.masks.values()}
    for entry in entries:
        if {"right", "left"} <= entry.masks.keys():  # they say more than a mask of both
            entry.masks.pop("mask", None)
        elif "mask" in entry.masks:
            entry.masks = {role: path for role, path in entry.masks.items() if role in ("mask", "heart")}
    entries = [entry for entry in entries if has_whole_mask(entry.masks)]
    used |= {path for entry in entries for path in (entry.image, *entry.masks.values())}
    return entries, [file.path for file in files if file.path not in used]


def _is_image(path: Path) -> bool:
    if _EXTENSION.search(path.name):
        return True
    if re.fullmatch(r"\.[a-z][a-z0-9]*", path.suffix, re.IGNORECASE):
        return False
    try:  # DICOM files often have no extension, or a UID for a name
        read_shape(path)
    except LungsegError as error:
        return not isinstance(error, NotAnImage)
    return True


def _split_name(name: str) -> tuple[str, frozenset[str]]:
    name, taken = normalize("NFC", name), ""
    for affix in (_PREFIX, _SUFFIX):
        if match := affix.search(name):
            name, taken = affix.sub("", name), f"{taken} {match.group()}"
    # A mask may bear its film's whole name, as x.dcm_mask.png does. nnU-Net ends its films in _0000.
    rest = strip_extension(name).removesuffix("_0000").casefold()
    return rest, frozenset(str(match.lastgroup) for match in _WORD.finditer(taken))


def _is_film(words: Sequence[frozenset[str]]) -> bool:
    *folders, stem = words
    if "mask" in stem:
        return False
    for folder in reversed(folders):
        if folder - {"filler"}:
            return "image" in folder and "mask" not in folder
    return stem.isdisjoint(_SIDES)


def _role(mask: NamedFile, film: NamedFile) -> str:
    """A side is the mask's own only if the film's name does not have it too."""
    *folders, stem = mask.words
    for words in (
        stem - film.words[-1],
        *(folder for folder in reversed(folders) if folder not in film.words),
    ):
        if len(sides := words.intersection(_SIDES)) == 1:
            return min(sides)
    return "mask"


def _spelled_in(film: Path, mask: Path) -> bool:
    stem, mask_stem = strip_extension(film.name), strip_extension(mask.name)
    return stem == mask_stem or mask_stem.startswith(film.name)


def _ambiguous(kind: str, one: Path, other: Path, partner: Path) -> LungsegError:
    return LungsegError(
        f"the {kind} {one} and {other} both fit {partner}. Name the folder of films and that of masks, "
        "or list the pairs in a CSV file with the columns image and mask"
    )
