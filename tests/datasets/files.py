"""Small films and masks on disk."""

import zlib

import numpy as np
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid

# Not square and not symmetric, with the patient's right lung on the picture's left.
SIDES = np.zeros((32, 40), np.uint8)
SIDES[4:28, 4:17] = 1
SIDES[6:24, 24:36] = 2
LUNGS = SIDES > 0
HEART = np.zeros_like(LUNGS)
HEART[24:30, 18:30] = True


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(path, **options)
    return path


def film_pixels(name, shape=SIDES.shape):
    return np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, shape, dtype=np.uint8)


def save_film(path, shape=SIDES.shape):
    """Write noise that depends on the last three parts of the path."""
    return save(path, film_pixels("/".join(path.parts[-3:]), shape))


def save_pairs(folder, names, mask=LUNGS):
    for name in names:
        save_film(folder / "images" / f"{name}.png")
        save(folder / "masks" / f"{name}.png", mask)
    return folder


def save_dicom(path, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = ComputedRadiographyImageStorage, generate_uid()
    dataset.Modality = "CR"
    dataset.set_pixel_data(film_pixels(path.name), "MONOCHROME2", 8)
    dataset.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path
