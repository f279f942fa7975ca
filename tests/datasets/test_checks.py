import shutil
from dataclasses import replace

import numpy as np
import pytest

from lungseg_monai.datasets import Case, Dataset, check_dataset, parse_labels, require_sound
from lungseg_monai.errors import LungsegError
from tests.datasets.files import LUNGS, SIDES, save, save_dicom, save_pairs


def make_set(folder, name="mine", splits=("train", "validation"), **fields):
    names = [f"{name}{number}" for number in range(len(splits))]
    save_pairs(folder, names)
    cases = [
        Case(
            name,
            n,
            n,
            split,
            folder / "images" / f"{n}.png",
            {"mask": folder / "masks" / f"{n}.png"},
            **fields,
        )
        for n, split in zip(names, splits, strict=True)
    ]
    return Dataset(name, name, "lungs", tuple(cases), folder)


def kinds(dataset, **options):
    return [problem.kind for problem in check_dataset(dataset, **options)]


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda film, mask: mask.unlink(), "missing pair"),
        (lambda film, mask: film.unlink(), "missing pair"),
        (lambda film, mask: save(mask, LUNGS[::2, ::2]), "size mismatch"),
        (lambda film, mask: save(mask, LUNGS.T), "size mismatch"),
        (lambda film, mask: save(mask, LUNGS & False), "empty mask"),
        (lambda film, mask: save(mask, ~LUNGS), "inverted mask"),
        (lambda film, mask: save(mask, SIDES), "unnamed labels"),
        (lambda film, mask: film.write_bytes(b""), "unreadable film"),
        (lambda film, mask: mask.write_text("no picture"), "unreadable mask"),
        (lambda film, mask: shutil.copy(film, mask), "unreadable mask"),
        (lambda film, mask: shutil.copy(film.with_stem("mine1"), film), "same film in two splits"),
    ],
)
def test_each_problem_names_its_file(tmp_path, spoil, kind):
    dataset = make_set(tmp_path)
    assert kinds(dataset) == []
    spoil(dataset.cases[0].image, dataset.cases[0].masks["mask"])
    assert kinds(dataset) == [kind]
    with pytest.raises(LungsegError, match=f"mine: {kind}: .*mine0.png"):
        require_sound([dataset])


def test_a_patient_in_two_splits_is_told_by_films(tmp_path):
    dataset = make_set(tmp_path)
    cases = tuple(
        replace(case, patient=name) for case, name in zip(dataset.cases, ["Doe", "DOE"], strict=True)
    )
    (problem,) = check_dataset(replace(dataset, cases=cases))
    assert problem.kind == "patient in two splits" and "doe" not in problem.message.lower()
    assert "mine0.png (train)" in problem.message and "mine1.png (validation)" in problem.message


def test_a_film_shared_between_sets(tmp_path):
    first, second = make_set(tmp_path, "a"), make_set(tmp_path, "b")
    shutil.copy(first.cases[0].image, second.cases[1].image)
    with pytest.raises(LungsegError, match="same film in two splits"):
        require_sound([first, second])


def test_resized_masks_keep_the_films_proportions(tmp_path):
    dataset = make_set(tmp_path, resized_masks=True)
    save(dataset.cases[0].masks["mask"], LUNGS[::2, ::2])
    save(dataset.cases[1].masks["mask"], LUNGS[::2])
    assert [problem.case for problem in check_dataset(dataset)] == ["mine1"]


def test_sides_are_judged_on_the_upright_film(tmp_path):
    dataset = make_set(tmp_path, splits=["test"], labels=parse_labels("right=1,left=2"))
    save(dataset.cases[0].masks["mask"], SIDES[:, ::-1])
    assert kinds(dataset) == ["swapped sides"]
    mirrored = save_dicom(tmp_path / "mirrored.dcm", PatientOrientation=["R", "F"])
    assert kinds(replace(dataset, cases=(replace(dataset.cases[0], image=mirrored),))) == []


def test_decoding_finds_a_truncated_film(tmp_path):
    dataset = make_set(tmp_path)
    film = dataset.cases[0].image
    film.write_bytes(film.read_bytes()[:600])
    assert kinds(dataset, decode_films=True) == ["unreadable film"]


def test_a_long_list_is_cut(tmp_path):
    dataset = replace(make_set(tmp_path), unpaired=tuple(tmp_path / f"{n}.png" for n in np.arange(50)))
    with pytest.raises(LungsegError, match=r"(?s)50 problems.*and 30 more"):
        require_sound([dataset])
