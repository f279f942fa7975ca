"""Whose film it is, so that no patient ends up on both sides of a split."""

import hashlib
import re
import warnings
from pathlib import Path
from unicodedata import normalize

import pydicom

from lungseg_monai.datasets.checks import file_digest
from lungseg_monai.datasets.pairing import Entry
from lungseg_monai.errors import LungsegError

BY_CONTENT = "each film is taken for its own patient"
_USUAL_NAMES = re.compile(r"(?<![a-z])(?:patient|subject|sub|person)[-_ ]?\d+", re.IGNORECASE)
_NOT_DICOM = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".gz", ".mha", ".mhd", ".nrrd")


def find_patient(entry: Entry, name: str, pattern: re.Pattern[str] | None) -> tuple[str, str]:
    """Return a film's patient, and how that was told. `name` is its path within the set."""
    if pattern:
        match = pattern.search(name)
        if not match or not (patient := match.group(min(pattern.groups, 1))):
            raise LungsegError(f"the patient pattern '{pattern.pattern}' finds nothing in {name}")
        return patient.casefold(), "by the pattern"
    if entry.patient:
        return normalize("NFC", entry.patient).casefold(), "as listed"
    if patient := _dicom_patient(entry.image):
        return hashlib.sha256(patient.encode(errors="replace")).hexdigest()[:16], "by DICOM PatientID"
    if match := _USUAL_NAMES.search(name):
        return match.group().casefold(), "by names such as patient01"
    # By content, so that copies of one film stay together and renaming moves nothing.
    return file_digest(entry.image)[:16] if entry.image.is_file() else name, BY_CONTENT


def _dicom_patient(path: Path) -> str:
    if path.suffix.lower() in _NOT_DICOM:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote the tags' values
            header = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=["PatientID"])
            return str(header.get("PatientID") or "").strip()
    except Exception:  # not DICOM, or damaged: the checks name a film that cannot be read
        return ""
