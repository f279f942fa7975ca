"""Which prediction belongs to which reference, by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple
from unicodedata import normalize

from lungseg_monai.errors import LungsegError

_FORMATS = r"\.(?:png|jpe?g|jp2|tiff?|gif|bmp|webp|p[bgp]m|nii(?:\.gz)?|mh[ad]|nrrd|npy|dcm|dicom|img)"
_EXTENSION = re.compile(_FORMATS + "$", re.IGNORECASE)
# Words that say what a file is, and not whose.
_ROLE = r"(?:mask|seg|segmentation|pred|prediction|predicted|label|gt|reference|ref|lung|image|img|film)s?"
_ROLE_WORDS = re.compile(rf"^(?:{_ROLE}[-_ ])+|(?:[-_. ]{_ROLE})+$", re.IGNORECASE)
_ONLY_ROLE = re.compile(rf"{_ROLE}(?:[-_. ]{_ROLE})*", re.IGNORECASE)


class _Name(NamedTuple):
    parts: tuple[str, ...]  # the folders and the stem in lower case, without role words and extensions
    spelling: str  # the stem as typed, with the film's extension if it has one: "X.dcm" of X.dcm_mask.png


def has_image_extension(path: PurePath) -> bool:
    return bool(_EXTENSION.search(path.name))


def bare_stem(path: PurePath) -> str:
    """Return a file's name in lower case, without extensions and words such as "mask"."""
    return _parse(path).parts[-1]


def _parse(path: PurePath) -> _Name:
    *folders, name = (normalize("NFC", part) for part in path.parts)
    spelling = _ROLE_WORDS.sub("", _EXTENSION.sub("", name))
    stem = _ROLE_WORDS.sub("", _EXTENSION.sub("", spelling))
    parts = tuple(part.casefold() for part in (*folders, stem) if not _ONLY_ROLE.fullmatch(part))
    return _Name(parts or (stem.casefold(),), spelling)


def pair_names(references: Sequence[Sequence[PurePath]], predictions: Sequence[PurePath]) -> dict[int, int]:
    """Return the index of each reference's prediction, where it has one.

    Paths are relative, and a reference may go by several. Two paths fit when one ends in the other.
    Closer fits are paired first, and two equally close ones are an error.
    """
    wanted = [(index, _parse(path)) for index, paths in enumerate(references) for path in paths]
    offered = [(index, _parse(path)) for index, path in enumerate(predictions)]
    fits: dict[tuple[int, ...], set[tuple[int, int]]] = defaultdict(set)
    for reference, prediction, closeness in _fits(wanted, offered):
        fits[closeness].add((reference, prediction))
    fits[(0,)] = set(_unique_stems(wanted, offered))

    paired: dict[int, int] = {}
    for closeness in sorted(fits, reverse=True):
        taken = set(paired.values())
        claimed: dict[int, int] = {}
        open_fits = [fit for fit in fits[closeness] if fit[0] not in paired and fit[1] not in taken]
        for reference, prediction in sorted(open_fits):
            if reference in paired:
                raise LungsegError(
                    f"The predictions {predictions[paired[reference]]} and {predictions[prediction]} both "
                    f"fit the reference {references[reference][0]}. Give a folder with one mask for "
                    "each film."
                )
            if prediction in claimed:
                raise LungsegError(
                    f"The references {references[claimed[prediction]][0]} and {references[reference][0]} "
                    f"both fit the prediction {predictions[prediction]}. Give a folder with one mask for "
                    "each film, or describe the set with --manifest."
                )
            paired[reference], claimed[prediction] = prediction, reference
    return paired


_Named = Sequence[tuple[int, _Name]]


def _fits(wanted: _Named, offered: _Named) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    yield from _endings(wanted, offered)
    yield from ((second, first, closeness) for first, second, closeness in _endings(offered, wanted))


def _endings(longer: _Named, shorter: _Named) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    by_parts = defaultdict(list)
    for index, name in shorter:
        by_parts[name.parts].append((index, name.spelling))
    for index, name in longer:
        for start in range(len(name.parts)):
            for other, spelling in by_parts.get(name.parts[start:], ()):
                alike = spelling.casefold() == name.spelling.casefold(), spelling == name.spelling
                yield index, other, (len(name.parts) - start, start == 0, *alike)


def _unique_stems(wanted: _Named, offered: _Named) -> Iterator[tuple[int, int]]:
    """Pair across two trees whose folders have nothing to do with each other, such as two tools' folds."""
    folders = [{name.parts[:-1] for _, name in side} for side in (wanted, offered)]
    if (folders[0] & folders[1]) - {()}:
        return
    stems = [{(name.parts[-1], index) for index, name in side} for side in (wanted, offered)]
    counts = [Counter(stem for stem, _ in side) for side in stems]
    prediction_of = dict(stems[1])
    for stem, reference in stems[0]:
        if counts[0][stem] == counts[1][stem] == 1:
            yield reference, prediction_of[stem]
