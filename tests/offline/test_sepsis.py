import runpy
from pathlib import Path

import numpy as np
import pytest

import headstart as hs

pytest.importorskip("icu_sepsis")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sepsis_from_logs.py"))


def survival_after(example, episodes, seed):
    log = example["simulate"](episodes, np.random.default_rng(seed))
    return example["survival"](hs.improve(log, discount=1))


def test_a_short_log_gains_or_else_keeps_the_clinicians_policy(example):
    least, most = sorted(survival_after(example, 10_000, seed) for seed in (0, 1))
    assert least > 0.78
    assert most > 0.8


def test_a_long_log_closes_most_of_the_gap(example):
    assert survival_after(example, 100_000, 0) > 0.85
