import json
from dataclasses import replace

import numpy as np
import pytest

from lungseg_monai.errors import LungsegError
from lungseg_monai.evaluation import (
    ALL_SETS,
    SEEN_IN_TRAINING,
    find_row,
    format_summary,
    read_scores,
    read_summary,
    score_film,
    write_report,
)

SQUARE = np.pad(np.ones((4, 4), bool), 2)


def film(case, dice, dataset="jsrt", split="test", group="", spacing=None):
    names = {"dataset": dataset, "split": split, "group": group, "case": case}
    return replace(score_film(SQUARE if dice else None, SQUARE, spacing, **names), dice=dice)


def test_failures_count_and_films_seen_in_training_do_not(tmp_path):
    scores = [
        film("a", 0.9, group="odd"),
        film("b", 0.6, group="even"),
        film("c", 0.0, group="even"),
        film("d", 1.0, group=SEEN_IN_TRAINING),
    ]
    summary = write_report(scores, tmp_path, {})
    headline = find_row(summary, "jsrt")
    assert (headline["n"], headline["failures"], headline["worst_dice"]) == (3, 1, 0)
    assert headline["metrics"]["dice"]["mean"] == 0.5
    assert find_row(summary, "jsrt", group="even")["metrics"]["dice"]["mean"] == 0.3
    assert find_row(summary, "jsrt", group=SEEN_IN_TRAINING)["n"] == 1
    assert format_summary(summary).splitlines()[1].split()[:5] == ["jsrt", "test", "3", "1", "0.5000"]


def test_validation_films_are_also_summarised_together(tmp_path):
    scores = [film("1", 0.9, "a", "validation"), film("1", 0.7, "b", "validation"), film("1", 0.1)]
    row = find_row(write_report(scores, tmp_path, {}), ALL_SETS, "validation")
    assert row["patients"] == 2
    assert row["metrics"]["dice"] == {"mean": 0.8, "low": 0.7, "high": 0.9, "n": 2}


def test_files_read_back_and_do_not_depend_on_the_order(tmp_path):
    scores = [film(f"={index}", index / 10) for index in range(1, 10)]
    summary = write_report(scores, tmp_path, {"weights": tmp_path})
    assert read_scores(tmp_path) == scores
    assert read_summary(tmp_path) == summary
    assert summary["context"] == {"weights": str(tmp_path)}
    assert write_report(scores[::-1], tmp_path, {})["rows"] == summary["rows"]


def test_the_table_uses_millimetres_only_when_every_film_has_them(tmp_path):
    known = film("a", 0.9, spacing=(1, 1))
    assert " mm" in format_summary(write_report([known], tmp_path, {}))
    assert " mm" not in format_summary(write_report([known, film("b", 0.9)], tmp_path, {}))


def test_a_bad_reference_is_reported_and_not_averaged(tmp_path):
    bad = score_film(SQUARE, ~np.ones_like(SQUARE), dataset="jsrt", split="test", case="b")
    summary = write_report([film("a", 0.9), bad], tmp_path, {})
    assert find_row(summary, "jsrt")["metrics"]["dice"]["mean"] == 0.9
    assert "1 not scored" in format_summary(summary)
    assert "1 not scored" in format_summary(write_report([bad], tmp_path, {}))


def test_the_summary_is_strict_json_even_with_a_diverged_loss(tmp_path):
    write_report([replace(film("a", 0.9), loss=float("inf"))], tmp_path, {})
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert "loss" not in summary["rows"][0]["metrics"]


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "Upgrade"), ("[", "not as lungseg wrote")])
def test_a_newer_or_damaged_summary_is_an_error(tmp_path, text, message):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(LungsegError, match=message):
        read_summary(tmp_path)
