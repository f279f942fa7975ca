"""Tell films from the other things that DICOM holds."""

import re

from pydicom import Dataset, uid

from lungseg_monai.io.errors import NotAnImage, NotARadiograph, UnreadableImage
from lungseg_monai.io.formats.dicom.tags import code, number
from lungseg_monai.io.limits import checked_shape

_RADIOGRAPHY = ("CR", "DX", "RG")
# By Modality: what to call it, and how the names of its SOP classes read.
_OTHER_IMAGES = {
    "CT": ("a CT slice", r"\bCT Image"),
    "MR": ("an MR slice", r"\bMR (Color )?Image"),
    "PT": ("a PET slice", r"Positron|\bPET Image"),
    "NM": ("a nuclear medicine image", "Nuclear Medicine"),
    "US": ("an ultrasound image", "Ultrasound"),
    "MG": ("a mammogram", "Mammography|Breast"),
    "ES": ("an endoscopic image", "Endoscopic"),
    "SM": ("a microscope slide", "Microscop"),
    "OP": ("an image of the eye", "Ophthalmic"),
    "RTDOSE": ("a dose map", "RT Dose"),
}


def check_is_film(dataset: Dataset, has_pixels: bool) -> tuple[int, int]:
    """Return Rows and Columns, if the attributes describe one radiograph within the limit."""
    modality = code(dataset, "Modality")
    sop_class = uid.UID(code(dataset, "SOPClassUID"))
    if "DirectoryRecordSequence" in dataset:
        raise NotAnImage("a DICOMDIR, not an image")
    if modality == "SEG" or sop_class == uid.SegmentationStorage:
        raise NotAnImage("a DICOM segmentation, not an image")
    if not has_pixels:
        raise NotAnImage(
            "a DICOM report, not an image" if modality == "SR" else "a DICOM object with no pixels"
        )
    if modality not in _RADIOGRAPHY:
        for other, (name, class_names) in _OTHER_IMAGES.items():
            if modality == other or re.search(class_names, sop_class.name):
                raise NotARadiograph(f"{name}, not a radiograph")
    if (frames := int(number(dataset, "NumberOfFrames", 1))) > 1:
        raise NotARadiograph(f"a multi-frame DICOM ({frames} frames), not a single film")
    if "Rows" not in dataset or "Columns" not in dataset:
        raise UnreadableImage("the DICOM file lacks Rows or Columns")
    return checked_shape(int(number(dataset, "Rows", 0)), int(number(dataset, "Columns", 0)))
