"""From keywords and plain values to a DICOM file."""

import uuid
from functools import cache
from io import BytesIO
from typing import Any

from pydicom import DataElement, Dataset, config, dcmwrite, uid
from pydicom.charset import default_encoding
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_sequence_item
from pydicom.tag import BaseTag, Tag

from lungseg_monai import __version__
from lungseg_monai.inference.dicom_results.codes import Code

Attributes = dict[str, Any]
"""By keyword. A sequence is a list of attributes, or a `Code`."""

_NAMESPACE = uuid.UUID("6f1d3c0a-52b7-4e0c-9a55-0c8f4b7de213")


def derived_uid(*parts: object) -> str:
    """Return the UID that always stands for these parts (PS3.5 B.2)."""
    return f"2.25.{uuid.uuid5(_NAMESPACE, ascii(parts)).int}"


IMPLEMENTATION_UID = derived_uid("implementation")
IMPLEMENTATION_NAME = f"LUNGSEG_{__version__}"[:16]


def encode(attributes: Attributes, syntax: uid.UID = uid.ExplicitVRLittleEndian) -> bytes:
    dataset = _dataset(attributes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.file_meta.ImplementationClassUID = uid.UID(IMPLEMENTATION_UID)
    dataset.file_meta.ImplementationVersionName = IMPLEMENTATION_NAME
    file = BytesIO()
    dcmwrite(file, dataset, enforce_file_format=True)
    return file.getvalue()


def _dataset(attributes: Attributes) -> Dataset:
    elements = (_element(keyword, value) for keyword, value in attributes.items())
    dataset = Dataset({element.tag: element for element in elements})
    # Told that nothing needs converting, pydicom writes what is already encoded as it is.
    dataset.set_original_encoding(False, True, dataset._character_set or default_encoding)
    return dataset


def _element(keyword: str, value: Any) -> DataElement | RawDataElement:
    tag, vr = _definition(keyword)
    if isinstance(value, Code):
        return _encoded_code(tag, value)
    if vr == "SQ":
        value = [_dataset(item) for item in value]
    return DataElement(tag, vr, value, validation_mode=config.IGNORE)


@cache
def _definition(keyword: str) -> tuple[BaseTag, str]:
    return Tag(keyword), "OB" if keyword == "PixelData" else dictionary_VR(keyword)


@cache
def _encoded_code(tag: BaseTag, code: Code) -> RawDataElement:
    """Codes are most of a report, and the same in each."""
    buffer = DicomBytesIO()
    buffer.is_implicit_VR, buffer.is_little_endian = False, True
    write_sequence_item(buffer, _dataset(code.attributes()), [default_encoding])
    return RawDataElement(tag, "SQ", buffer.tell(), buffer.getvalue(), 0, False, True)
