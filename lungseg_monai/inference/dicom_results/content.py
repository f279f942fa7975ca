"""What the Segmentation and the report share."""

import hashlib
import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lungseg_monai import __version__
from lungseg_monai.inference.dicom_results import codes
from lungseg_monai.inference.dicom_results.encoding import Attributes, derived_uid
from lungseg_monai.inference.dicom_results.source import read_source
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.inference.verdict import Status
from lungseg_monai.processing.anatomy import HEART, LEFT, LUNGS, RIGHT, WHOLE_LUNGS

PRODUCT = "lungseg"
_SERIES_NUMBERS = {"SEG": 9001, "SR": 9002}  # after the film's own, in a viewer's list


class Segment(NamedTuple):
    label: str
    mask: str
    value: int
    organ: codes.Code
    side: codes.Code | None
    colour: tuple[int, int, int]  # CIELab, scaled as in PS3.3 C.10.7.1.1


_SEGMENTS = (
    Segment("Right lung", LUNGS, RIGHT, codes.LUNG, codes.RIGHT, (45_700, 29_300, 23_400)),
    Segment("Left lung", LUNGS, LEFT, codes.LUNG, codes.LEFT, (46_300, 37_800, 51_900)),
    Segment("Right whole lung", WHOLE_LUNGS, RIGHT, codes.LUNG, codes.RIGHT, (30_100, 33_900, 22_400)),
    Segment("Left whole lung", WHOLE_LUNGS, LEFT, codes.LUNG, codes.LEFT, (35_500, 42_400, 49_300)),
    Segment("Heart", HEART, 1, codes.HEART, None, (40_000, 42_400, 29_600)),
)


class Content:
    """A result, with the segments that were asked for and the UIDs that follow from them."""

    def __init__(self, result: Result, model: ModelInfo, masks: Collection[str]) -> None:
        self.result, self.source = result, read_source(result.film)
        self.model_name, self.model_version = _plain(model.name), _plain(model.version)
        self.message = _plain(result.message, 1024) if result.message else ""
        self.warning = "" if result.status == Status.OK else result.status.upper()
        lungs = LUNGS if result.lungs is not None else WHOLE_LUNGS
        self.segments = [
            segment
            for segment in _SEGMENTS
            if segment.mask in (lungs, *masks) and getattr(result, segment.mask) is not None
        ]

    def frame(self, segment: Segment) -> np.ndarray:
        return getattr(self.result, segment.mask) == segment.value

    @cached_property
    def packed_frames(self) -> bytes:
        """A bit for each pixel. Each frame is padded to whole bytes."""
        return b"".join(np.packbits(self.frame(segment), bitorder="little").data for segment in self.segments)

    @cached_property
    def segmentation_uid(self) -> str:
        model = __version__, self.model_name, self.model_version
        masks = self.segments, self.result.film.shape, hashlib.sha256(self.packed_frames).hexdigest()
        return derived_uid("SEG", self.source, model, masks, self.warning, self.message)

    def tracking_uid(self, label: str) -> str:
        return derived_uid(self.segmentation_uid, label)

    def common(self, modality: str, sop_class: str, instance_uid: str, description: str) -> Attributes:
        """Return the patient, study, series and equipment. Each object is a series of its own."""
        now = datetime.now()
        return {
            **self.source.study,
            "SOPClassUID": sop_class,
            "SOPInstanceUID": instance_uid,
            "InstanceNumber": 1,
            "ContentDate": f"{now:%Y%m%d}",
            "ContentTime": f"{now:%H%M%S}",
            "Modality": modality,
            "SeriesInstanceUID": series_uid(instance_uid),
            "SeriesNumber": _SERIES_NUMBERS[modality],
            "SeriesDescription": self.marked(description),
            "Manufacturer": PRODUCT,
            "ManufacturerModelName": self.model_name,
            "DeviceSerialNumber": self.model_version,
            "SoftwareVersions": __version__,
        }

    def marked(self, text: str) -> str:
        """Put the warning first, where a narrow list still shows it."""
        return f"{self.warning}: {text}" if self.warning else text


def series_uid(instance_uid: str) -> str:
    return derived_uid("series", instance_uid)


def _plain(text: object, length: int = 64) -> str:
    """Fit any character set. A backslash would start a second value."""
    return re.sub(r"[^ -~]|\\", "?", str(text))[:length].strip() or "?"
