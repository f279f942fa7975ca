"""What a second run into the same folder does, and what it leaves alone."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.inference.films import read_png, save_film
from tests.inference.tiny_model import write_model
from tests.io.dicoms import make_dicom, save_dicom


@pytest.fixture
def rows(predict):
    for seed, name in enumerate(["a.png", "b", "p/c.png"]):
        save_film(Path("in", name), seed)
    Path("in/notes").write_text("words")
    return predict("in")


@pytest.fixture
def read_again(predict, capsys):
    """Run again, and return how many files were read."""

    def run(*arguments, **options):
        capsys.readouterr()
        predict(*arguments, **options)
        return int(re.search(r"(\d+) read in this run", capsys.readouterr().out)[1])

    return run


def masks():
    return {
        path.as_posix(): path.stat().st_mtime_ns for path in Path("out/lungs").rglob("*") if path.is_file()
    }


def test_a_finished_run_is_not_done_again(rows, read_again):
    before = masks(), Path("out/results.csv").read_bytes()
    assert read_again("in", "--workers", 1) == 0
    assert (masks(), Path("out/results.csv").read_bytes()) == before
    assert read_again(Path("in").absolute()) == read_again("in/p") == 0
    assert read_again("in", "--overwrite") == 4
    assert not masks().items() & before[0].items()
    assert len(Path("out/.lungseg/journal.jsonl").read_bytes().splitlines()) == 4


def test_a_changed_film_is_noticed_even_with_its_old_size_and_time(predict, segment, read_again):
    film = np.array(read_png(save_film(Path("source.png"))))
    before = save_dicom(make_dicom(film), Path("film")).stat()
    predict("film")
    Path("film").write_bytes(Path("film").read_bytes()[: -film.size] + film[:, ::-1].tobytes())
    os.utime("film", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read_again("film") == 1
    assert np.array_equal(read_png("out/lungs/film.png"), segment(film[:, ::-1]).lungs)


def test_a_film_that_breaks_loses_its_mask_until_it_is_mended(rows, predict, read_again):
    Path("in/a.png").write_bytes(b"")
    assert read_again("in", status=1) == read_again("in", status=1) == 1
    assert not Path("out/lungs/a.png").exists()
    save_film(Path("in/a.png"), 0)
    assert predict("in") == rows


def test_a_listed_film_that_is_away_keeps_its_mask(rows, read_again):
    Path("list.txt").write_text("in/a.png\nin/p/c.png")
    Path("in/p").rename("away")
    assert read_again("list.txt", status=1) == 0
    Path("away").rename("in/p")
    assert read_again("list.txt") == 0


def test_lost_outputs_are_written_again(rows, predict, read_again):
    before = Path("out/lungs/a.png").read_bytes()
    Path("out/lungs/a.png").unlink()
    Path("out/lungs/b.png").write_bytes(b"")
    Path("out/results.csv").unlink()
    assert read_again("in") == 2
    assert Path("out/lungs/a.png").read_bytes() == before
    assert predict("in") == rows


def test_another_format_adds_files_and_another_model_replaces_all(rows, predict, read_again):
    pngs = masks()
    assert read_again("in", "--format", "png,nifti") == 3
    assert len(masks()) == 6 and pngs.items() < masks().items()
    assert predict("in", "--format", "nifti")["in/b"]["lungs_mask"] == "lungs/b.nii.gz"
    # The same name and version, and other weights.
    larger = predict("in", "--model", write_model(Path("other.onnx"), threshold=0.45))
    assert int(larger["in/b"]["left_area_px"]) > int(rows["in/b"]["left_area_px"])
    assert masks().keys() == pngs.keys()


def test_a_later_input_never_takes_an_earlier_name(rows, predict, segment):
    before = masks()
    for seed, name in enumerate(["in/b.png", "other/a.png", "p/c.png"], start=3):
        save_film(Path(name), seed)
    later = predict("in", "other", "p")
    assert rows.items() < later.items() and before.items() < masks().items()
    assert later["other/a.png"]["lungs_mask"] == "lungs/other/a.png"
    assert all(
        np.array_equal(read_png(Path("out", row["lungs_mask"])), segment(path).lungs)
        for path, row in later.items()
        if path != "in/notes"
    )


def test_a_removed_input_loses_its_row_and_keeps_its_mask(rows, predict, capsys):
    before = masks()
    shutil.rmtree("in")
    save_film(Path("next/a.png"), 9)
    assert list(predict("next")) == ["next/a.png"]
    assert before.items() < masks().items()
    assert "have no row now: 3" in capsys.readouterr().out


def test_inputs_and_results_may_move(rows, read_again):
    Path("in").rename("moved")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    Path("link").symlink_to("moved")
    assert read_again("moved", out="copy") == read_again("link", out="copy") == 0


def test_a_torn_journal_costs_only_its_last_film(rows, predict, read_again):
    journal = Path("out/.lungseg/journal.jsonl")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert read_again("in") == 1
    assert read_again("in") == 0
    assert predict("in") == rows
