"""Half of a log's episodes go to a model, and half are held out."""

from typing import Any

import numpy as np
import pandas as pd

from headstart.evaluation.gain import Gain
from headstart.offline.doubly_robust import estimate
from headstart.offline.evaluating import as_target, gain_between, logged_behaviour
from headstart.offline.folds import NetworkFold, folds_of
from headstart.offline.log import Log
from headstart.offline.planning import plan_on
from headstart.offline.tabular.iteration import iterate
from headstart.offline.tabular.model import LogModel
from headstart.progress import Advance
from headstart.refining.judges.judge import Judge
from headstart.refining.judges.table import TableJudge, counted_table
from headstart.refining.settings.setting import Setting


class OnLog(Setting):
    def __init__(self, log: Log, advice: Any, seed: int) -> None:
        self.log, self.problem, self.seed = log, log.problem, seed
        self._before = None if advice is None else as_target(log, advice)
        self._fold = folds_of(log, seed, 2)[0]

    def judge(self, advance: Advance) -> Judge:
        log, fold = self.log, self._fold
        if not isinstance(fold, NetworkFold):
            return self._counted()
        from headstart.refining.judges.network import NetworkJudge

        plan, rows = plan_on(fold), fold.training[log.is_complete[fold.training]]
        starts = np.flatnonzero(log.is_start[rows] | ~log.is_start[rows].any())
        usual = fold.network.probabilities
        return NetworkJudge(
            plan, log.columns.each, starts, log.discount, None, fold.random(2), log.columns.rows_of, usual
        )

    def _counted(self) -> Judge:
        log, rows = self.log, self._fold.training
        model, discount = LogModel(log, rows), min(log.discount, 1 - 1e-4)
        found, states = iterate(model).advantages, slice(len(log.x))
        tried, q = model.samples[states] > 0, (found.baseline + found.estimate)[states]
        transitions = log.discount * model.transitions.tocsr()[: tried.size, states]
        start = np.bincount(log.state[log.is_start], minlength=len(log.x)) / log.is_start.sum()
        table = counted_table(transitions, q, tried, np.ones_like(tried), start, log.discount)
        errors = (found.spread / np.sqrt(np.maximum(model.samples, 1)))[states]
        usual = self._fold.behaviour(np.arange(len(log.x))) + ~tried.any(axis=1, keepdims=True)
        return TableJudge(table, discount, log.columns.each, log.x, errors, usual)

    def gain(self, rules: pd.DataFrame) -> Gain:
        log, folds = self.log, [self._fold]
        before = (
            logged_behaviour(log, folds) if self._before is None else estimate(log, folds, [self._before])
        )
        return gain_between(log, before, estimate(log, folds, [as_target(log, rules)]))
