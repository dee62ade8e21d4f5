import runpy
from pathlib import Path

import numpy as np
import pytest

import headstart as hs

pytest.importorskip("icu_sepsis")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sepsis_from_logs.py"))


@pytest.mark.parametrize(("episodes", "least"), [(1000, 0.778), (10_000, 0.80), (100_000, 0.83)])
def test_survival_from_the_clinicians_logs(example, episodes, least):
    log = example["simulate"](episodes, np.random.default_rng(episodes))
    assert example["survival"](hs.improve(log, discount=1)) > least
