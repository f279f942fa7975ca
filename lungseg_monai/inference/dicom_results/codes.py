"""Coded concepts (PS3.16). pydicom has the standard's too, but is slow to import them."""

from typing import Any, NamedTuple

PRIVATE_SCHEME = "99LUNGSEG"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str

    def attributes(self) -> dict[str, Any]:
        return {"CodeValue": self.value, "CodingSchemeDesignator": self.scheme, "CodeMeaning": self.meaning}


ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
LUNG = Code("39607008", "SCT", "Lung")
HEART = Code("80891009", "SCT", "Heart")
RIGHT = Code("24028007", "SCT", "Right")
LEFT = Code("7771000", "SCT", "Left")
SEGMENTATION = Code("113076", "DCM", "Segmentation")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")

REPORT = Code("126000", "DCM", "Imaging Measurement Report")
LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en", "RFC5646", "English")
OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
DEVICE = Code("121007", "DCM", "Device")
DEVICE_UID = Code("121012", "DCM", "Device Observer UID")
DEVICE_NAME = Code("121013", "DCM", "Device Observer Name")
PROCEDURE = Code("121058", "DCM", "Procedure reported")
RADIOGRAPHY = Code("168537006", "SCT", "Plain radiography")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
ALGORITHM_NAME = Code("111001", "DCM", "Algorithm Name")
ALGORITHM_VERSION = Code("111003", "DCM", "Algorithm Version")
GROUP = Code("125007", "DCM", "Measurement Group")
TRACKING_ID = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
REFERENCED_SEGMENT = Code("121191", "DCM", "Referenced Segment")
SEGMENTED_IMAGE = Code("121233", "DCM", "Source image for segmentation")
MEASURED_IMAGE = Code("121112", "DCM", "Source of Measurement")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
LATERALITY = Code("272741003", "SCT", "Laterality")
METHOD = Code("370129005", "SCT", "Measurement Method")
AREA = Code("42798000", "SCT", "Area")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
COMMENT = Code("121106", "DCM", "Comment")

SQUARE_CENTIMETRES = Code("cm2", "UCUM", "cm2")
PIXELS = Code("{pixels}", "UCUM", "pixels")
RATIO = Code("{ratio}", "UCUM", "ratio")

PIXEL_COUNT = Code("AREA_PX", PRIVATE_SCHEME, "Area in pixels")
CARDIOTHORACIC_RATIO = Code("CTR", PRIVATE_SCHEME, "Cardiothoracic ratio")
QUALITY = Code("QUALITY", PRIVATE_SCHEME, "Dice that the model expects of its mask")
STATUS = Code("STATUS", PRIVATE_SCHEME, "Status of the segmentation")
# By `Radiograph.spacing_source`.
SPACINGS = {
    "PixelSpacing": Code("PIXEL_SPACING", PRIVATE_SCHEME, "From Pixel Spacing"),
    "ImagerPixelSpacing": Code("IMAGER_SPACING", PRIVATE_SCHEME, "From Imager Pixel Spacing, so magnified"),
}
