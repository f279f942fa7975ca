"""Build DICOM films for tests and benchmarks. All patient data is invented."""

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

SPACING = (0.5, 0.25)  # between rows, between columns


def levels(film, top):
    return np.rint(film * top).astype(np.uint8 if top < 256 else np.uint16)


def make_dicom(pixels, bits=None, syntax=uid.ExplicitVRLittleEndian, stream=None, **tags):
    """A CR dataset with no window. A tag given as None is left out."""
    bits = bits or 8 * pixels.itemsize
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    defaults = {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "Modality": "CR",
        "PatientName": "Phantom^Chest",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 3 if pixels.ndim == 3 else 1,
        "PlanarConfiguration": 0 if pixels.ndim == 3 else None,
        "PhotometricInterpretation": "RGB" if pixels.ndim == 3 else "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "ImagerPixelSpacing": list(SPACING),
    }
    dataset.update({key: value for key, value in (defaults | tags).items() if value is not None})
    if stream is not None:
        dataset.add_new("PixelData", "OB", encapsulate([bytes(stream)], fragments_per_frame=2))
    elif pixels.dtype.kind == "f":
        dataset.FloatPixelData = pixels.tobytes()
    else:
        data = (pixels if syntax.is_little_endian else pixels.byteswap()).tobytes()
        dataset.add_new("PixelData", "OW" if pixels.itemsize > 1 else "OB", data)
    return dataset


def save_dicom(dataset, path):
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def lookup_table(entries, first=0, as_numbers=False):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, 8 * entries.itemsize])
    item.add_new("LUTData", *(("US", entries.tolist()) if as_numbers else ("OW", entries.tobytes())))
    return [item]


def jpeg2000(pixels, bits, **options):
    return imagecodecs.jpeg2k_encode(pixels, bitspersample=bits, **{"codecformat": "j2k", **options})


def lossless_jpeg(pixels, bits):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=bits)
