import numpy as np
import pytest
from scipy import stats

from headstart.engine.prng import any_of, below, chance, fold_in, run_keys, uniforms, weighted
from headstart.jit.compiling import kernel


def plain_fold_in(key, branch):
    counter = (key + branch * 0xA0761D6478BD642F) % 2**64
    product = counter * (counter ^ 0xE7037ED1A0B428DB)
    return (product ^ product >> 64) % 2**64


@kernel
def draw_all(root, weights, allowed, draws):
    for step in range(len(draws)):
        key = fold_in(root, step)
        draws[step, 0], draws[step, 1] = below(key, 5), chance(key, 0.3)
        draws[step, 2], draws[step, 3] = any_of(allowed, key), weighted(weights, allowed, key)


@pytest.fixture(scope="module")
def draws():
    found = np.empty((100_000, 4), np.int64)
    draw_all(np.uint64(1), np.array([1.0, 5.0, 3.0, 0.0]), np.array([True, False, True, True]), found)
    return found


def test_uniforms_match_plain_integer_arithmetic():
    keys = run_keys([0, 1, 2**63 - 1], "test")
    expected = [[(plain_fold_in(int(key), at) >> 11) / 2**53 for at in range(5)] for key in keys]
    assert uniforms(keys, 5).tolist() == expected


def test_neighbouring_seeds_and_other_purposes_give_unrelated_streams():
    streams = np.concatenate([uniforms(run_keys(range(20), purpose), 5000) for purpose in ("a", "b")])
    assert stats.kstest(streams.ravel(), "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef(streams) - np.eye(40)).max() < 4.5 / np.sqrt(5000)


def test_below_and_chance_from_one_luck_are_independent(draws):
    counts = np.bincount(2 * draws[:, 0] + draws[:, 1])
    assert stats.chisquare(counts, np.tile([0.7, 0.3], 5) * len(draws) / 5).pvalue > 0.001


def test_only_allowed_places_are_drawn(draws):
    shares = [np.bincount(draws[:, column], minlength=4) / len(draws) for column in (2, 3)]
    assert shares[0] == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.006)
    assert shares[1] == pytest.approx([0.25, 0, 0.75, 0], abs=0.006)
    assert shares[0][1] == shares[1][1] == shares[1][3] == 0
