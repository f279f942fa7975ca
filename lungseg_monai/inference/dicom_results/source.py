"""What a result takes from its film's header, where anything may be missing or malformed."""

import hashlib
import re
import unicodedata
from datetime import date
from typing import NamedTuple

import numpy as np
from pydicom import Dataset, uid
from pydicom.charset import STAND_ALONE_ENCODINGS, python_encoding

from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.dicom_results.encoding import Attributes, derived_uid
from lungseg_monai.io import Radiograph
from lungseg_monai.io.formats.dicom.tags import codes, numbers, values
from lungseg_monai.io.quiet import quiet

# Looser than the standard: archives hold UIDs with leading zeros, and a result must join their study.
_UID = r"(?=.{,64}$)[0-9]+(\.[0-9]+)+"
_SHORT, _LONG = r"[^\\]{,16}", r"[^\\]{,64}"
_NAME_GROUP = r"(?=[^=]{,64}(=|$))[^\\^=]*(\^[^\\^=]*){,4}"
_NAME = rf"{_NAME_GROUP}(={_NAME_GROUP}){{,2}}"
# What each attribute must look like (PS3.5 6.2). These are written even when empty.
_REQUIRED = {
    "PatientName": _NAME,
    "PatientID": _LONG,
    "PatientBirthDate": r"[12][0-9]{7}",
    "PatientSex": "[MFO]",
    "StudyDate": r"[12][0-9]{7}",
    "StudyTime": r"([01][0-9]|2[0-3])([0-5][0-9]([0-5][0-9](\.[0-9]{1,6})?)?)?",
    "StudyID": _SHORT,
    "AccessionNumber": _SHORT,
    "ReferringPhysicianName": _NAME,
}
_OPTIONAL = {"IssuerOfPatientID": _LONG, "StudyDescription": _LONG, "PatientAge": "[0-9]{3}[DWMY]"}
# Old equipment, and people, write 2020.01.31 and 12:30:00.
_SEPARATORS = {"PatientBirthDate": "[-./]", "StudyDate": "[-./]", "StudyTime": ":"}


class NotDicom(LungsegError):
    """The film did not come from DICOM, so there is no study for a result to join."""


class Source(NamedTuple):
    study: Attributes  # with the patient, and the character set of both
    series_uid: str
    reference: Attributes  # the film's class and instance
    orientation: list[str]
    cosines: list[str]
    lossy: bool


def read_source(film: Radiograph) -> Source:
    header = film.header
    if header is None:
        raise NotDicom("DICOM results need a DICOM source")
    with quiet:  # pydicom's warnings quote the values
        study = {keyword: _valid(header, keyword, form) for keyword, form in _REQUIRED.items()}
        study |= {key: text for key, form in _OPTIONAL.items() if (text := _valid(header, key, form))}
        study |= _character_set(header, "".join(study.values()))
        instance = _uid(header, "SOPInstanceUID") or derived_uid(_fingerprint(film), study)
        study["StudyInstanceUID"] = _uid(header, "StudyInstanceUID") or derived_uid("study", instance)
        sop_class = _valid(header, "SOPClassUID", _UID) or uid.SecondaryCaptureImageStorage
        return Source(
            study,
            _uid(header, "SeriesInstanceUID") or derived_uid("series", instance),
            {"ReferencedSOPClassUID": sop_class, "ReferencedSOPInstanceUID": instance},
            _orientation(header),
            _cosines(header),
            _text(header, "LossyImageCompression") == "01",
        )


def _text(header: Dataset, keyword: str) -> str:
    try:
        found = values(header, keyword)
    except Exception:  # an unknown value representation or character set, among others
        return ""
    texts = (value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in found)
    return "\\".join(texts).strip(" \0")


def _valid(header: Dataset, keyword: str, form: str) -> str:
    """Return the value, or nothing: a value that was cut to fit might name another patient."""
    text = _text(header, keyword)
    if keyword in _SEPARATORS:
        text = re.sub(_SEPARATORS[keyword], "", text)
    if keyword == "PatientSex":
        text = {"MALE": "M", "FEMALE": "F"}.get(text.upper(), text.upper())
    if form == _NAME:  # names that came by HL7 have more than DICOM's five parts
        text = "=".join("^".join(group.split("^")[:5]) for group in text.split("="))
    garbled = any(letter == "\ufffd" or unicodedata.category(letter) == "Cc" for letter in text)
    if garbled or not re.fullmatch(form, text) or (keyword.endswith("Date") and not _is_date(text)):
        return ""
    return text


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def _uid(header: Dataset, keyword: str) -> str:
    """Replace text that is no UID, such as a hash, so that the films of one study stay together."""
    text = _text(header, keyword)
    if not text or re.fullmatch(_UID, text):
        return text
    return derived_uid(keyword, text, _text(header, "PatientID"))


def _fingerprint(film: Radiograph) -> str:
    return hashlib.sha256(film.pixels.tobytes()).hexdigest()


def _character_set(header: Dataset, text: str) -> Attributes:
    """Keep the source's where possible, since archives compare names byte by byte."""
    if text.isascii():
        return {}
    terms = _text(header, "SpecificCharacterSet").split("\\")
    combined = len(terms) > 1 and any(term in STAND_ALONE_ENCODINGS for term in terms)
    if all(term in python_encoding for term in terms) and not combined:
        terms = ["ISO_IR 100"] if terms in ([""], ["ISO_IR 6"]) else terms
        encodings = [python_encoding[term] for term in terms]
        if all(any(letter.encode(encoding, "ignore") for encoding in encodings) for letter in text):
            return {"SpecificCharacterSet": terms}
    return {"SpecificCharacterSet": "ISO_IR 192"}


def _orientation(header: Dataset) -> list[str]:
    sides = codes(header, "PatientOrientation")
    axes = [side.translate(str.maketrans("RPF", "LAH")) for side in sides]
    valid = all(re.fullmatch("[LAH]{1,3}", axis) and len(set(axis)) == len(axis) for axis in axes)
    return sides if valid and len(sides) == 2 and axes[0][0] != axes[1][0] else []


def _cosines(header: Dataset) -> list[str]:
    """Few films state their plane. Viewers give the others the identity, which a result must match."""
    stated = np.array(numbers(header, "ImageOrientationPatient"))
    valid = stated.size == 6 and np.allclose(
        stated.reshape(2, 3) @ stated.reshape(2, 3).T, np.eye(2), atol=1e-4
    )
    return [f"{cosine:.8g}" for cosine in (stated if valid else (1, 0, 0, 0, 1, 0))]
