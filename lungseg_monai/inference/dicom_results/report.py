"""The measurement report (PS3.16 TID 1500)."""

from collections.abc import Collection, Iterator
from pathlib import Path

from pydicom import uid

from lungseg_monai.inference.dicom_results import codes
from lungseg_monai.inference.dicom_results.codes import Code
from lungseg_monai.inference.dicom_results.content import PRODUCT, Content, series_uid
from lungseg_monai.inference.dicom_results.encoding import Attributes, derived_uid, encode
from lungseg_monai.inference.model_info import ModelInfo
from lungseg_monai.inference.segmenter import Result
from lungseg_monai.io.atomic import write_bytes
from lungseg_monai.processing.anatomy import LUNGS

_CONTAINS, _MODIFIER, _CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"
_DECIMALS = 4  # as in results.csv


def write_report(
    path: Path | str,
    result: Result,
    model: ModelInfo,
    masks: Collection[str] = (LUNGS,),
    with_segmentation: bool = True,
) -> None:
    """Write the status, the quality, each lung's area and the cardiothoracic ratio, as far as known.

    With `with_segmentation`, the areas refer to what `write_segmentation` makes of the same arguments.
    """
    write_bytes(Path(path), encode_report(result, model, masks, with_segmentation))


def encode_report(
    result: Result, model: ModelInfo, masks: Collection[str] = (LUNGS,), with_segmentation: bool = True
) -> bytes:
    content = Content(result, model, masks)
    evidence = {content.source.series_uid: content.source.reference}
    segmentation = None
    if with_segmentation:
        segmentation = evidence[series_uid(content.segmentation_uid)] = {
            "ReferencedSOPClassUID": uid.SegmentationStorage,
            "ReferencedSOPInstanceUID": content.segmentation_uid,
        }
    tree = _tree(content, segmentation)
    instance_uid = derived_uid("SR", content.segmentation_uid, tree)
    series = [{"SeriesInstanceUID": key, "ReferencedSOPSequence": [item]} for key, item in evidence.items()]
    attributes = {
        **content.common("SR", uid.EnhancedSRStorage, instance_uid, "Lung measurements"),
        **tree,
        "CodingSchemeIdentificationSequence": [
            {"CodingSchemeDesignator": codes.PRIVATE_SCHEME, "CodingSchemeName": PRODUCT}
        ],
        "CompletionFlag": "COMPLETE",
        "VerificationFlag": "UNVERIFIED",
        "ReferencedPerformedProcedureStepSequence": [],
        "PerformedProcedureCodeSequence": [],
        "CurrentRequestedProcedureEvidenceSequence": [
            {"StudyInstanceUID": content.source.study["StudyInstanceUID"], "ReferencedSeriesSequence": series}
        ],
    }
    return encode(attributes)


def _tree(content: Content, segmentation: Attributes | None) -> Attributes:
    measurements = [
        _text(_MODIFIER, codes.ALGORITHM_NAME, content.model_name),
        _text(_MODIFIER, codes.ALGORITHM_VERSION, content.model_version),
        *_lung_groups(content, segmentation),
        _chest_group(content),
    ]
    evaluations = [_text(_CONTAINS, codes.STATUS, content.warning or "OK")]
    if content.message:
        evaluations.append(_text(_CONTAINS, codes.COMMENT, content.message))
    items = [
        _code(_MODIFIER, codes.LANGUAGE, codes.ENGLISH),
        _code(_CONTEXT, codes.OBSERVER_TYPE, codes.DEVICE),
        _item(_CONTEXT, "UIDREF", codes.DEVICE_UID, UID=derived_uid(PRODUCT)),
        _text(_CONTEXT, codes.DEVICE_NAME, PRODUCT),
        _code(_MODIFIER, codes.PROCEDURE, codes.RADIOGRAPHY),
        _container(codes.MEASUREMENTS, measurements),
        _container(codes.EVALUATIONS, evaluations),
    ]
    root = _container(codes.REPORT, items, template="1500")
    del root["RelationshipType"]
    return root


def _lung_groups(content: Content, segmentation: Attributes | None) -> Iterator[Attributes]:
    """TID 1411 refers to a segment. TID 1501 refers to the film alone."""
    measured, film = content.result.measurements, content.result.film
    areas = [
        (codes.RIGHT, measured.right_area_px, measured.right_area_cm2),
        (codes.LEFT, measured.left_area_px, measured.left_area_cm2),
    ]
    for number, (side, pixels, cm2) in enumerate(areas, 1):
        if pixels is None:
            continue
        site = _code(_MODIFIER, codes.FINDING_SITE, codes.LUNG)
        items = [site | {"ContentSequence": [_code(_MODIFIER, codes.LATERALITY, side)]}]
        if cm2 is not None:
            method = _code(_MODIFIER, codes.METHOD, codes.SPACINGS[film.spacing_source])
            items.append(_number(codes.AREA, cm2, codes.SQUARE_CENTIMETRES) | {"ContentSequence": [method]})
        items.append(_number(codes.PIXEL_COUNT, pixels, codes.PIXELS))
        segment = segmentation and segmentation | {"ReferencedSegmentNumber": number}
        yield _group(content, content.segments[number - 1].label, items, segment)


def _chest_group(content: Content) -> Attributes:
    items = [_number(codes.QUALITY, content.result.quality, codes.RATIO)]
    if (ratio := content.result.measurements.cardiothoracic_ratio) is not None:
        items.insert(0, _number(codes.CARDIOTHORACIC_RATIO, ratio, codes.RATIO))
    return _group(content, "Chest", items)


def _group(
    content: Content, label: str, items: list[Attributes], segment: Attributes | None = None
) -> Attributes:
    film = content.source.reference
    tracking = [
        _text(_CONTEXT, codes.TRACKING_ID, label),
        _item(_CONTEXT, "UIDREF", codes.TRACKING_UID, UID=content.tracking_uid(label)),
    ]
    if segment:
        images = [_image(codes.REFERENCED_SEGMENT, segment), _image(codes.SEGMENTED_IMAGE, film)]
        return _container(codes.GROUP, tracking + images + items, template="1411")
    return _container(codes.GROUP, [*tracking, *items, _image(codes.MEASURED_IMAGE, film)], template="1501")


def _item(relationship: str, kind: str, name: Code, **value: object) -> Attributes:
    return {"RelationshipType": relationship, "ValueType": kind, "ConceptNameCodeSequence": name, **value}


def _container(name: Code, items: list[Attributes], template: str = "") -> Attributes:
    container = _item(_CONTAINS, "CONTAINER", name, ContinuityOfContent="SEPARATE", ContentSequence=items)
    if template:
        container["ContentTemplateSequence"] = [{"MappingResource": "DCMR", "TemplateIdentifier": template}]
    return container


def _text(relationship: str, name: Code, text: str) -> Attributes:
    return _item(relationship, "TEXT", name, TextValue=text)


def _code(relationship: str, name: Code, code: Code) -> Attributes:
    return _item(relationship, "CODE", name, ConceptCodeSequence=code)


def _image(name: Code, reference: Attributes) -> Attributes:
    return _item(_CONTAINS, "IMAGE", name, ReferencedSOPSequence=[reference])


def _number(name: Code, value: float, unit: Code) -> Attributes:
    measured = {"NumericValue": f"{round(value, _DECIMALS):.10g}", "MeasurementUnitsCodeSequence": unit}
    return _item(_CONTAINS, "NUM", name, MeasuredValueSequence=[measured])
