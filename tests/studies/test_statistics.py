import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import headstart as hs
from headstart.studies.statistics import (
    holm,
    interquartile_mean,
    mean_interval,
    p_value,
    probability_of_improvement,
)


def coverage(interval_from, truth, trials):
    random = np.random.default_rng(0)
    return np.mean([low <= truth <= high for _, low, high in (interval_from(random) for _ in range(trials))])


def test_the_t_interval_and_test_match_scipy():
    samples = [0.3, -1.0, 2.5, 0.9, 1.1]
    expected = stats.ttest_1samp(samples, 0)
    assert mean_interval(samples, 0.9)[1:] == pytest.approx(tuple(expected.confidence_interval(0.9)))
    assert p_value(samples) == pytest.approx(expected.pvalue)


def test_samples_without_spread():
    assert mean_interval([0.1] * 30) == (0.1, 0.1, 0.1)
    assert mean_interval([2]) == interquartile_mean([2]) == (2, -np.inf, np.inf)
    assert (p_value([0, 0]), p_value([3]), p_value([3, 3])) == (1, 1, 0)


@pytest.mark.parametrize("samples", [[], [1, np.nan], [np.inf]])
def test_unusable_samples_are_refused(samples):
    with pytest.raises(hs.InputError):
        mean_interval(samples)


@pytest.mark.parametrize("runs", [3, 30])
def test_the_t_interval_covers_the_mean(runs):
    assert 0.935 < coverage(lambda random: mean_interval(random.normal(1, 2, runs)), 1, 2000) < 0.965


@pytest.mark.parametrize(("runs", "problems"), [(10, 1), (30, 1), (5, 4)])
def test_the_bootstrap_covers_the_interquartile_mean_of_skewed_scores(runs, problems):
    def scores(random, runs):
        return random.exponential(np.arange(1, problems + 1), (runs, problems))

    truth = stats.trim_mean(scores(np.random.default_rng(1), 10**6).ravel(), 0.25)
    assert 0.915 < coverage(lambda random: interquartile_mean(scores(random, runs)), truth, 500) < 0.99


@pytest.mark.parametrize("shared", [0, 1], ids=["independent", "paired"])
def test_the_bootstrap_covers_the_probability_of_improvement(shared):
    def interval(random):
        seed_effect = shared * random.normal(size=20)
        return probability_of_improvement(*(seed_effect + random.normal(mean, size=20) for mean in (0.5, 0)))

    assert 0.915 < coverage(interval, stats.norm.cdf(0.5 / np.sqrt(2 + 2 * shared)), 400) < 0.99


def test_problems_are_resampled_separately():
    assert interquartile_mean([[0, 10]] * 8) == (5, 5, 5)


@given(st.lists(st.lists(st.integers(0, 4), min_size=6, max_size=6), min_size=1, max_size=9))
def test_the_probability_of_improvement_counts_every_pair(rows):
    ours, theirs = np.hsplit(np.array(rows), 2)
    expected = np.mean((np.sign(ours[:, None] - theirs[None]) + 1) / 2)
    assert probability_of_improvement(ours, theirs).mean == pytest.approx(expected)


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_holm_holds_false_findings_to_the_level():
    families = [list(map(p_value, arms)) for arms in np.random.default_rng(0).normal(size=(1000, 10, 8))]
    assert np.mean([min(family) < 0.05 for family in families]) > 0.3
    assert np.mean([holm(family).min() < 0.05 for family in families]) < 0.065
