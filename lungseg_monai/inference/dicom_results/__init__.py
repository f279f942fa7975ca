"""A result as DICOM objects in the study of its source.

    result = segment("chest.dcm")
    write_segmentation(Path("seg.dcm"), result, segment.model.info, masks=("lungs", "heart"))
    write_report(Path("sr.dcm"), result, segment.model.info, masks=("lungs", "heart"))

One Segmentation holds all of `masks`. The report refers to the Segmentation of the same arguments, whether
that is written before it, after it or by another process; with `with_segmentation=False` it refers to the
film alone. Each file appears whole or not at all. Both functions raise `NotDicom`, before they write
anything, if `result.film.header` is None. `encode_segmentation` and `encode_report` return the files' bytes.

UIDs follow from the source, the model and the content. Writing a result again changes only its date and time.

Importing this package imports pydicom. It does without highdicom, which is slower and refuses many
de-identified headers; the tests read the objects back with it.
"""

from lungseg_monai.inference.dicom_results.report import encode_report, write_report
from lungseg_monai.inference.dicom_results.segmentation import encode_segmentation, write_segmentation
from lungseg_monai.inference.dicom_results.source import NotDicom

__all__ = ["NotDicom", "encode_report", "encode_segmentation", "write_report", "write_segmentation"]
