import math

import numpy as np
import pytest

from lungseg_monai.evaluation.statistics import bootstrap_intervals, holm, paired_t_test


def test_bootstrap_agrees_with_the_normal_interval():
    values = np.random.default_rng(1).normal(0.9, 0.05, (400, 1))
    half = 1.96 * values.std() / 20
    intervals = bootstrap_intervals(values, [str(index) for index in range(400)])
    assert intervals[0] == pytest.approx([values.mean() - half, values.mean() + half], abs=0.1 * half)


def test_copies_of_a_patients_film_do_not_narrow_the_interval():
    values, patients = np.random.default_rng(2).random((20, 1)), [str(index) for index in range(20)]
    repeated = bootstrap_intervals(np.tile(values, (5, 1)), patients * 5)
    assert repeated == pytest.approx(bootstrap_intervals(values, patients))


def test_unknown_values_are_not_zeros_and_one_patient_gives_no_interval():
    values = np.array([[2, 1], [2, np.nan], [np.nan, np.nan]])
    intervals = bootstrap_intervals(values, ["a", "b", "c"])
    assert intervals[0].tolist() == [2, 2]
    assert np.isnan(intervals[1]).all()


def test_t_test_against_the_closed_form_for_two_degrees_of_freedom():
    test = paired_t_test([2, 4, 6], [1, 2, 3])
    t = 2 * math.sqrt(3)
    assert (test.difference, test.t, test.p) == pytest.approx((2, t, 1 - t / math.sqrt(t * t + 2)))
    assert test.high - test.difference == pytest.approx(4.302653 / math.sqrt(3))


def test_t_test_without_variance():
    assert paired_t_test([0.5, 0.7], [0.5, 0.7]).p == 1
    assert paired_t_test([0.5, 0.75], [0.25, 0.5]).p == 0


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []
