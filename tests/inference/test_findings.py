"""Putting a film right, with a stand-in for the network that reads the pose from a mark."""

import numpy as np
import pytest

from lungseg_monai.inference import findings
from lungseg_monai.inference.findings import Findings, View, look_at
from lungseg_monai.io import Radiograph, doubts
from lungseg_monai.io.layout import NIFTI_LAYOUTS
from lungseg_monai.processing.geometry import Box, find_content, resize

UPRIGHT = np.zeros((60, 40), np.float32)
UPRIGHT[:15], UPRIGHT[30:40, 25:35] = 1, 0.5  # the head, and the heart


def examine(image, chest=1.0):
    inverted = image.mean() > 0.5
    image = 1 - image if inverted else image
    turns = int(np.argmax([np.rot90(image, -n)[0].mean() for n in range(4)]))
    right, left = np.hsplit(np.rot90(image, -turns), 2)
    return {"lungs": image}, Findings(
        chest, float(inverted), float(right.sum() > left.sum()), np.eye(4)[turns]
    )


def view(pixels, *doubted):
    return View(Radiograph(pixels, pixels.shape, doubts=doubted), Box(), resize(pixels, 20))


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_misplaced_film_is_segmented_upright_and_laid_out_as_it_came(turns, inverted):
    stored = np.rot90(1 - UPRIGHT if inverted else UPRIGHT, turns).copy()
    seen = look_at(view(stored, doubts.POLARITY), examine)
    film = seen.view.film
    assert seen.logits["lungs"] == pytest.approx(resize(UPRIGHT, 20), abs=1e-6)
    assert film.pixels - film.pixels.min() == pytest.approx(UPRIGHT)
    assert np.array_equal(film.to_stored(UPRIGHT), np.rot90(UPRIGHT, turns))
    assert film.doubts == ()
    assert ("inverted" in seen.note) == inverted
    assert ["to the left" in seen.note, "upside down" in seen.note, "to the right" in seen.note] == [
        turns == n for n in (1, 2, 3)
    ]


@pytest.mark.parametrize("turns", range(4))
def test_the_box_of_a_border_turns_with_the_film(turns):
    bordered = np.pad(np.random.default_rng(0).random((60, 40)), ((5, 20), (30, 2)))
    stored = np.rot90(bordered, turns).copy()
    given = View(Radiograph(stored, stored.shape), find_content(stored), np.rot90(resize(UPRIGHT, 20), turns))
    assert look_at(given, examine).view.box == pytest.approx(find_content(bordered))


@pytest.mark.parametrize("layout", NIFTI_LAYOUTS.values(), ids=NIFTI_LAYOUTS)
def test_the_head_picks_a_niftis_layout_with_its_mirroring(layout):
    film = look_at(view(layout.to_stored(UPRIGHT), doubts.NIFTI_LAYOUT), examine).view.film
    assert (film.layout, film.doubts) == (layout, ())
    assert np.array_equal(film.pixels, UPRIGHT)


def test_a_nifti_in_no_known_layout_stays_doubtful():
    film = look_at(view(np.rot90(UPRIGHT, 3).copy(), doubts.NIFTI_LAYOUT), examine).view.film
    assert doubts.NIFTI_LAYOUT in film.doubts


def test_a_heart_on_the_right_is_doubted_and_not_mirrored():
    film = look_at(view(UPRIGHT[:, ::-1].copy()), examine).view.film
    assert np.array_equal(film.pixels, UPRIGHT[:, ::-1])
    assert film.doubts == (findings.MIRRORED,)


@pytest.mark.parametrize(
    ("chest", "is_chest", "doubted"), [(0.01, False, True), (0.6, True, True), (1, True, False)]
)
def test_what_may_be_no_chest_is_rejected_or_doubted(chest, is_chest, doubted):
    seen = look_at(view(UPRIGHT), lambda image: examine(image, chest))
    assert (seen.is_chest, findings.MAYBE_NO_CHEST in seen.view.film.doubts) == (is_chest, doubted)


def test_a_turn_that_does_not_help_is_not_made():
    seen = look_at(view(UPRIGHT), lambda image: ({}, Findings(1, 0, 0, np.array([0.3, 0.7, 0, 0]))))
    assert (seen.note, seen.view.film.doubts) == ("", (findings.POSE_UNCLEAR,))
    assert np.array_equal(seen.view.film.pixels, UPRIGHT)
