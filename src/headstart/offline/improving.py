"""A better policy from a log alone, or else the logged behaviour."""

from typing import Any

from headstart.checks import check_seed
from headstart.errors import InputError
from headstart.files.sheet import Columns
from headstart.offline.evaluating import gain_between, logged_behaviour
from headstart.offline.improvement import Improvement
from headstart.offline.loading import load_log
from headstart.offline.log import Log
from headstart.offline.neural import neural_candidate
from headstart.offline.tabular.candidate import tabular_candidate
from headstart.problems.problem import DEFAULT_DISCOUNT
from headstart.progress import Progress


def improve(
    log: Any,
    discount: float | None = None,
    *,
    columns: Columns | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Improvement:
    """Find a policy that earns more than the logged behaviour. If no gain is shown, return that behaviour.

    Args:
        log: What `load_log` gave, or else what it takes, with its `discount`, `columns` and `encoding`.
    """
    if not isinstance(log, Log):
        log = load_log(
            log, DEFAULT_DISCOUNT if discount is None else discount, columns=columns, encoding=encoding
        )
    elif discount not in (None, log.discount) or columns or encoding:
        raise InputError("this log is loaded already; give the discount, columns and encoding to load_log")
    folds = log.folds(seed := check_seed(seed))
    with Progress("Improving the policy", len(folds) + 2) as progress:
        usual = logged_behaviour(log, folds)
        progress.advance(1)
        if log.states is None:
            candidate = neural_candidate(log, folds, usual, progress.advance)
        else:
            candidate = tabular_candidate(log, folds, progress.advance)
    tested = candidate.tested
    gain = tested and gain_between(log, usual, tested, candidate.inflation)
    if tested and gain and gain.interval[0] > 0:
        return Improvement(log, candidate.policy, gain, candidate.changes, tested.weights, None)
    return Improvement(
        log, candidate.usual, gain_between(log, usual, usual), candidate.changes.head(0), usual.weights, gain
    )
