from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from lungseg_monai.inference.masks import stored_masks
from lungseg_monai.io import write_mask_png
from lungseg_monai.io.layout import AS_STORED, Layout
from lungseg_monai.processing.geometry import Box
from lungseg_monai.processing.runs import Runs

MASKS = st.sampled_from([1, 3, 15, 255]).flatmap(
    lambda top: arrays(
        np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=21), elements=st.integers(0, top)
    )
)
QUICK = settings(derandomize=True, max_examples=80, deadline=None)


@QUICK
@given(MASKS)
def test_runs_say_what_the_pixels_say(mask):
    runs = Runs.of(mask)
    assert np.array_equal(runs.pixels(), mask)
    assert runs.area(1) == (mask == 1).sum()
    x, y, width, height = cv2.boundingRect(mask)
    assert runs.box() == ((y, x, y + height, x + width) if width else ())
    centres = [((np.arange(8) + 0.5) * side / 8).astype(int) for side in mask.shape]
    assert np.array_equal(runs.sampled(8), mask[np.ix_(*centres)])


@QUICK
@given(MASKS)
def test_pillow_reads_the_labels_that_were_packed(tmp_path_factory, mask):
    path = tmp_path_factory.getbasetemp() / "runs.png"
    write_mask_png(path, mask)
    assert np.array_equal(Image.open(path), mask)


@pytest.mark.parametrize("layout", [Layout(*steps) for steps in product([False, True], repeat=3)])
def test_turning_the_logits_equals_turning_the_mask(layout):
    logits = {"lungs": np.random.default_rng(0).standard_normal((16, 16), np.float32)}
    box, shape = Box(0.1, 0.2, 0.95, 0.7), (200, 310)
    upright = stored_masks(logits, None, box, AS_STORED, shape)["lungs"].pixels()
    stored = stored_masks(logits, None, box, layout, layout.turn_pair(shape))["lungs"].pixels()
    assert np.array_equal(layout.to_upright(stored), upright)
