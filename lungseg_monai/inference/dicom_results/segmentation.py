"""The Segmentation object (PS3.3 A.51)."""

import struct
from collections.abc import Collection
from pathlib import Path

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

from lungseg_monai.inference.dicom_results import codes
from lungseg_monai.inference.dicom_results.content import Content, Segment
from lungseg_monai.inference.dicom_results.encoding import Attributes, derived_uid, encode
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.processing.anatomy import LUNGS

_DIMENSIONS = {"DimensionOrganizationUID": derived_uid("a frame for each segment")}
_RLE_HEADER = struct.pack("<16I", 1, 64, *[0] * 14)  # one segment, which starts after this (PS3.5 G.5)


def write_segmentation(
    path: Path | str, result: Result, model: ModelInfo, masks: Collection[str] = (LUNGS,)
) -> None:
    """Write the right and left lung as segments 1 and 2, then the whole lungs and the heart if in `masks`.

    A lung that was not found has an empty frame, so that the numbers never shift.
    """
    write_bytes(Path(path), encode_segmentation(result, model, masks))


def encode_segmentation(result: Result, model: ModelInfo, masks: Collection[str] = (LUNGS,)) -> bytes:
    content = Content(result, model, masks)
    source, numbered = content.source, list(enumerate(content.segments, 1))
    pixels, syntax = _pixels(content)
    attributes = {
        **content.common("SEG", uid.SegmentationStorage, content.segmentation_uid, "Lung segmentation"),
        **pixels,
        "ImageType": ["DERIVED", "PRIMARY"],
        "PatientOrientation": source.orientation,
        "LossyImageCompression": "01" if source.lossy else "00",
        "ContentLabel": content.warning or "LUNGS",
        "ContentDescription": content.marked("Automatic lung segmentation"),
        "ContentCreatorName": "",
        **({"ImageComments": content.marked(content.message)} if content.message else {}),
        "SegmentsOverlap": "NO" if len(numbered) == 2 else "UNDEFINED",
        "SegmentSequence": [_description(content, *segment) for segment in numbered],
        "ReferencedSeriesSequence": [
            {"SeriesInstanceUID": source.series_uid, "ReferencedInstanceSequence": [source.reference]}
        ],
        "SourceImageSequence": [source.reference],
        "DimensionOrganizationSequence": [_DIMENSIONS],
        "DimensionIndexSequence": [
            {
                **_DIMENSIONS,
                "DimensionIndexPointer": Tag("ReferencedSegmentNumber"),
                "FunctionalGroupPointer": Tag("SegmentIdentificationSequence"),
            }
        ],
        # OHIF's loader needs a plane. There is no Pixel Spacing, with which highdicom cannot read the object.
        "SharedFunctionalGroupsSequence": [
            {"PlaneOrientationSequence": [{"ImageOrientationPatient": source.cosines}]}
        ],
        "PerFrameFunctionalGroupsSequence": [_frame_groups(content, number) for number, _ in numbered],
    }
    return encode(attributes, syntax)


def _pixels(content: Content) -> tuple[Attributes, uid.UID]:
    """BINARY is what archives take, but OHIF shifts frames that do not end on a whole byte."""
    rows, columns = content.result.film.shape
    binary = rows * columns % 8 == 0
    bits = 1 if binary else 8
    attributes: Attributes = {
        "NumberOfFrames": len(content.segments),
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
    }
    if binary:
        attributes |= {"SegmentationType": "BINARY", "PixelData": content.packed_frames}
        return attributes, uid.ExplicitVRLittleEndian
    attributes |= {
        "SegmentationType": "FRACTIONAL",
        "SegmentationFractionalType": "OCCUPANCY",
        "MaximumFractionalValue": 1,
        "PixelData": encapsulate([_run_lengths(content.frame(segment)) for segment in content.segments]),
    }
    return attributes, uid.RLELossless


def _run_lengths(frame: np.ndarray) -> bytes:
    """DICOM's RLE is PackBits, row by row. pydicom's own encoder is a loop in Python."""
    return _RLE_HEADER + bytes(imagecodecs.packbits_encode(frame.view(np.uint8), axis=-1))


def _description(content: Content, number: int, segment: Segment) -> Attributes:
    organ = segment.organ.attributes()
    if segment.side:
        organ["SegmentedPropertyTypeModifierCodeSequence"] = segment.side
    return {
        "SegmentNumber": number,
        "SegmentLabel": content.marked(segment.label),
        "SegmentAlgorithmType": "AUTOMATIC",
        "SegmentAlgorithmName": content.model_name,
        "SegmentationAlgorithmIdentificationSequence": [
            {
                "AlgorithmFamilyCodeSequence": codes.ARTIFICIAL_INTELLIGENCE,
                "AlgorithmName": content.model_name,
                "AlgorithmVersion": content.model_version,
            }
        ],
        "SegmentedPropertyCategoryCodeSequence": codes.ANATOMY,
        "SegmentedPropertyTypeCodeSequence": [organ],
        "RecommendedDisplayCIELabValue": list(segment.colour),
        "TrackingID": segment.label,
        "TrackingUID": content.tracking_uid(segment.label),
    }


def _frame_groups(content: Content, number: int) -> Attributes:
    film = {
        **content.source.reference,
        "SpatialLocationsPreserved": "YES",
        "PurposeOfReferenceCodeSequence": codes.SOURCE_IMAGE,
    }
    return {
        "DerivationImageSequence": [
            {"SourceImageSequence": [film], "DerivationCodeSequence": codes.SEGMENTATION}
        ],
        "FrameContentSequence": [{"DimensionIndexValues": number}],
        "SegmentIdentificationSequence": [{"ReferencedSegmentNumber": number}],
    }
