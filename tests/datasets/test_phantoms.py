import numpy as np
import pytest

from lungseg_monai.datasets import check_dataset, make_phantom, read_reference, write_phantoms
from lungseg_monai.io import read_radiograph


@pytest.mark.parametrize("size", [32, 128])
def test_phantoms_are_like_chests(size):
    phantoms = [make_phantom(seed, size) for seed in range(30)]
    for image, labels in phantoms:
        assert image.dtype == np.float32 and labels.dtype == np.uint8 and 0 <= image.min() < image.max() <= 1
        assert 0.15 < (labels > 0).mean() < 0.5
        assert np.nonzero(labels == 1)[1].mean() < size / 2 < np.nonzero(labels == 2)[1].mean()
        assert image[labels > 0].mean() + 0.1 < image[-size // 8 :, size // 3 : -size // 3].mean()
    assert len({labels.tobytes() for _, labels in phantoms}) == 30
    # The heart takes its room from the left lung.
    assert np.mean([(labels == 1).sum() - (labels == 2).sum() for _, labels in phantoms]) > 0


def test_written_phantoms_read_back(tmp_path):
    dataset = write_phantoms(tmp_path, 16, 64)
    assert (dataset.name, len(dataset.split("train")), len(dataset.split("validation"))) == (
        "phantoms",
        14,
        2,
    )
    assert check_dataset(dataset) == []
    image, labels = make_phantom(5, 64)
    assert np.array_equal(read_reference(dataset.cases[5]).sides, labels)
    assert np.abs(read_radiograph(dataset.cases[5].image).pixels / 255 - image).max() < 0.002
