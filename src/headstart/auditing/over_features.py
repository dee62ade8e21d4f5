"""The audit of a run of the neural learner, which speaks of rules and ranges.

Nothing is accused until a learnt policy has beaten the advice on fresh episodes. That policy's values then
say where its gain comes from, and each region that they point to must be borne out by the steps taken in it.
"""

from typing import Any, cast

import numpy as np
import pandas as pd

from headstart.advice.advice import NO_RULE, Advice
from headstart.arrays import Flags
from headstart.auditing.audit import Audit, names_of, worst_first
from headstart.auditing.regions import Region, best_regions
from headstart.learners.neural.bridge import NeuralBridge, has_incumbent
from headstart.learners.safe_improvement.evidence import INCUMBENT
from headstart.training.batch import Batch
from headstart.training.python_batch import PythonBatch

_MOST_STEPS = 20_000
_LEAST_EVIDENCE = 2.0  # standard errors
_FEWEST_STEPS = 5  # of each of the two actions
_MISTAKE_COLUMNS = "source", "state", "advised", "better", "cost", "evidence", "effect", "where", "rule"


def audit_over_features(given: Batch) -> Audit:
    """Its counts of states are counts of steps."""
    batch = cast("PythonBatch", given)
    agent, names = cast("NeuralBridge", batch.bridge).agent, [source.name for source in batch.advice]
    reports = [_Report(batch, number) for number in range(len(names))]
    trust = agent.advice.trust(agent.fitted.data, agent.fitted.policy())
    marks = pd.DataFrame(agent.advice.trust_marks, columns=["step", *range(len(names))])
    over_time = marks.melt("step", var_name="source", value_name="trust").astype(
        {"step": np.int64, "trust": float}
    )
    over_time["source"] = over_time["source"].map(dict(enumerate(names)))
    return Audit(
        trust=pd.DataFrame({"source": names, "trust": trust}).join(
            pd.DataFrame([each.counts(True) for each in reports])
        ),
        mistakes=worst_first(
            [pd.DataFrame(each.mistakes, columns=_MISTAKE_COLUMNS) for each in reports], "cost"
        ),
        untested=pd.DataFrame(columns=["source", "state", "advised", "reason"]),
        by_rule=worst_first([each.by_rule() for each in reports], "wrong"),
        trust_over_time=over_time[["source", "step", "trust"]],
    )


class _Report:
    """The findings on one source, from a sample of the run's steps."""

    def __init__(self, batch: PythonBatch, number: int) -> None:
        agent = cast("NeuralBridge", batch.bridge).agent
        self.problem, self.source = batch.problem, batch.advice[number]
        data, steps = agent.fitted.data, agent.advice.spread_steps(_MOST_STEPS)
        self.favoured, self.rule = agent.advice.said(number, steps)
        self.speaks: Flags = np.asarray(self.favoured.any(axis=1))
        self.tested = self.speaks & (agent.fitted.model is not None)
        self.wrong = np.zeros(len(steps), np.bool_)
        self.mistakes: list[dict[str, Any]] = []
        if not has_incumbent(batch.agents):
            return
        values, self.x, self.taken = agent.frozen[INCUMBENT], data.x[steps], data.action[steps]
        q = values.q(self.x, data.legal[steps])
        self.advised = np.where(self.favoured, q, -np.inf).argmax(axis=1)
        gains = q - np.take_along_axis(q, self.advised[:, np.newaxis], axis=1)
        self.gains = np.where(data.legal[steps] & self.speaks[:, np.newaxis], gains, 0)
        going = ~data.terminated[steps]
        onward = np.zeros(len(steps))
        onward[going] = values.q(data.next_x[steps][going], data.next_legal[steps][going]).max(axis=1)
        self.td_errors = data.reward[steps] + self.problem.discount * onward - q.max(axis=1)
        ending = (data.terminated | data.truncated)[steps].mean()
        self.horizon = 1 / max(1 - self.problem.discount * (1 - ending), 1 / len(steps))
        self._search()

    def _search(self) -> None:
        groups = np.where(self.speaks, (self.rule - NO_RULE) * self.problem.n_actions + self.advised, -1)
        for better, region in best_regions(self.problem.features.each, self.x, self.gains, groups):
            if (evidence := self._evidence(region.rows, better)) >= _LEAST_EVIDENCE:
                self._accuse(region, better, evidence)

    def _evidence(self, rows: Flags, better: int) -> float:
        """Welch's z between the TD errors of the real steps that took each of the two actions."""
        ours, theirs = (self.td_errors[rows & (self.taken == action)] for action in (better, self.advised))
        if min(len(ours), len(theirs)) < _FEWEST_STEPS:
            return 0.0
        error = np.sqrt(ours.var(ddof=1) / len(ours) + theirs.var(ddof=1) / len(theirs))
        lead = ours.mean() - theirs.mean()
        return float(lead / max(error, abs(lead) / 100, 1e-300))

    def _accuse(self, region: Region, better: int, evidence: float) -> None:
        first, costs = int(region.rows.argmax()), self.gains[region.rows, better]
        rule = None if self.rule[first] == NO_RULE else self.source.rules[self.rule[first]]
        advised, instead = names_of(self.problem.actions, np.array([self.advised[first], better]))
        scope = f"where it says {advised}" if rule is None else rule.partition(":")[0]
        ranges = " and ".join(region.conditions)
        where = f"{scope}{' and' if rule is None else ', where'} {ranges}" if ranges else scope
        effect = costs.sum() / len(self.gains) * self.horizon
        found = (
            self.source.name,
            ranges or "any",
            advised,
            instead,
            costs.mean(),
            evidence,
            effect,
            where,
            rule,
        )
        self.mistakes.append(dict(zip(_MISTAKE_COLUMNS, found, strict=True)))
        self.wrong |= region.rows

    def counts(self, rows: Flags | bool) -> dict[str, int]:
        counted = {"states": self.speaks, "tested": self.tested, "wrong": self.wrong}
        return {name: int((flags & rows).sum()) for name, flags in counted.items()}

    def by_rule(self) -> pd.DataFrame:
        source: Advice = self.source
        rows = [
            {"source": source.name, "rule": rule, **self.counts(self.rule == number)}
            | {"effect": float(sum(each["effect"] for each in self.mistakes if each["rule"] == rule))}
            for number, rule in enumerate(source.rules)
        ]
        return pd.DataFrame(rows, columns=["source", "rule", "states", "tested", "wrong", "effect"])
