"""The audit: how far each source of advice can be trusted, and where it is wrong."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from headstart.advice.advice import NO_RULE, Advice
from headstart.arrays import Flags, Ints
from headstart.auditing.mistakes import AdvantageTest, Verdicts
from headstart.errors import InputError
from headstart.files.writing import printable
from headstart.learners.model_based.agent import ModelAgent
from headstart.learners.model_based.snapshot import Snapshot
from headstart.problems.labels import Labels
from headstart.training.batch import Batch

_MISTAKES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What a run of the default learner found out about its advice. Get one from `audit`.

    Attributes:
        trust: For each source, its `trust` (1 if always right, 0 if no better than guessing), and in
            how many `states` it speaks, was `tested`, and is `wrong`.
        mistakes: Where a source is wrong, the worst first. The `cost` is the value lost each time
            that `advised` is taken in place of `better`; `evidence` is in standard errors; `effect` is
            the cost times the discounted visits to that state in an episode.
        untested: Where a source speaks but nothing can be said of it, with the `reason`.
        by_rule: The same counts and the summed effect for each rule, the worst first.
        trust_over_time: Each source's trust, by `step`.
    """

    trust: pd.DataFrame
    mistakes: pd.DataFrame
    untested: pd.DataFrame
    by_rule: pd.DataFrame
    trust_over_time: pd.DataFrame

    def __str__(self) -> str:
        lines = [
            f"{row.source}: trust {row.trust:.2f}; wrong in {row.wrong:,} of {row.tested:,} tested states,"
            f" {row.states - row.tested:,} untested"
            if row.tested
            else f"{row.source}: tested in none of its {row.states:,} states"
            for row in self.trust.itertuples()
        ]
        if len(self.mistakes):
            lines.append("The mistakes that matter most:")
        for row in self.mistakes.head(_MISTAKES_SHOWN).itertuples():
            source = f"{row.source}, " if len(self.trust) > 1 else ""
            lines.append(f"  {source}{row.where}: {row.better} beats {row.advised} by {row.cost:.3g}")
        faulty = self.by_rule[self.by_rule.wrong > 0]
        if len(faulty):
            lines.append("The rules at fault:")
        for row in faulty.head(_MISTAKES_SHOWN).itertuples():
            lines.append(f"  {row.rule} (wrong in {row.wrong:,} of its {row.states:,} states)")
        return "\n".join(map(printable, lines))

    __repr__ = __str__


def audit_batch(batch: Batch) -> Audit:
    """The audit of a batch's first run."""
    agents = getattr(batch.agents, "inner", None)
    if not isinstance(agents, ModelAgent):
        raise InputError(f"only the default learner can audit advice, not {batch.learner.name}")
    if not batch.setup.advice:
        raise InputError("this run had no advice to audit; give learn some with advice=")

    found = Snapshot.of(agents)
    test, names = AdvantageTest(found, batch.problem.discount), [source.name for source in batch.setup.advice]
    advice, states, legal = batch.states.as_table(batch.setup.advice, batch.setup.legal)
    reports = [
        _Report(
            source,
            (states, batch.problem.actions),
            legal,
            found.states,
            test.examine(shares, source.rule_of),
        )
        for source, shares in zip(advice, found.shares, strict=True)
    ]
    counts = pd.DataFrame([report.counts() for report in reports])
    marks = pd.DataFrame(found.trust_marks[:, 1:], columns=names)
    steps = np.tile(found.trust_marks[:, 0].astype(np.int64), len(names))
    over_time = marks.melt(var_name="source", value_name="trust").assign(step=steps)
    return Audit(
        trust=pd.DataFrame({"source": names, "trust": found.trust}).join(counts),
        mistakes=worst_first([report.mistakes() for report in reports], "cost"),
        untested=pd.concat([report.untested() for report in reports], ignore_index=True),
        by_rule=worst_first([report.by_rule() for report in reports], "wrong"),
        trust_over_time=over_time[["source", "step", "trust"]],
    )


class _Report:
    """The verdicts on one source, in the user's labels."""

    def __init__(
        self, source: Advice, labels: tuple[Labels, Labels], legal: Flags, states: Ints, verdicts: Verdicts
    ) -> None:
        self.source, self.states, self.verdicts = source, states, verdicts
        self.state_labels, self.actions = labels
        weights = source.action_weights(legal)
        self.favourite, self.acts = weights.argmax(axis=1), weights.sum(axis=1) > 0
        self.tested = self._by_state(verdicts.tested)
        self.speaks = self.acts | self.tested
        if source.potential is not None:
            self.speaks |= ~np.isnan(source.potential) & legal.any(axis=1)

    def _by_state(self, by_row: Flags) -> Flags:
        flags = np.zeros(len(self.state_labels), np.bool_)
        flags[self.states] = by_row
        return flags

    def counts(self) -> dict[str, int]:
        counted = {"states": self.speaks, "tested": self.tested, "wrong": self.verdicts.wrong}
        return {name: int(flags.sum()) for name, flags in counted.items()}

    def mistakes(self) -> pd.DataFrame:
        verdicts, wrong, actions = self.verdicts, self.verdicts.wrong, self.actions
        return pd.DataFrame(
            {
                "source": self.source.name,
                "state": names_of(self.state_labels, self.states[wrong]),
                "advised": names_of(actions, verdicts.advised[wrong]),
                "better": names_of(actions, verdicts.better[wrong]),
                "cost": verdicts.cost[wrong],
                "evidence": verdicts.evidence[wrong],
                "effect": verdicts.effect[wrong],
                "where": _described(self.state_labels, self.states[wrong]),
                "rule": [
                    None if rule == NO_RULE else self.source.rules[rule] for rule in verdicts.rule[wrong]
                ],
            }
        )

    def untested(self) -> pd.DataFrame:
        states = np.flatnonzero(self.speaks & ~self.tested)
        met, followed = self._by_state(np.ones(len(self.states), np.bool_)), self.verdicts.followed
        reasons = np.select(
            [~met, ~self.acts, ~self._by_state(followed)],
            ["never reached", "its values tell no tried actions apart", "the advice was not tried"],
            "no other action was tried",
        )
        advised = pd.Series(names_of(self.actions, self.favourite[states]), dtype=object)
        return pd.DataFrame(
            {
                "source": self.source.name,
                "state": names_of(self.state_labels, states),
                "advised": advised.where(self.acts[states], None),
                "reason": reasons[states],
            }
        )

    def by_rule(self) -> pd.DataFrame:
        rules, count = self.verdicts.rule[self.verdicts.wrong], len(self.source.rules)
        effects, known = self.verdicts.effect[self.verdicts.wrong], rules != NO_RULE
        rule_of = self.source.rule_of
        where_tested = replace(self.source, rule_of=None if rule_of is None else rule_of[self.tested])
        frame = self.source.coverage().assign(
            tested=where_tested.coverage()["states"],
            wrong=np.bincount(rules[known], minlength=count),
            effect=np.bincount(rules[known], effects[known], minlength=count).astype(np.float64),
        )
        frame.insert(0, "source", self.source.name)
        return frame


def worst_first(frames: list[pd.DataFrame], then_by: str) -> pd.DataFrame:
    joined = pd.concat([frame for frame in frames if len(frame)] or frames[:1])
    return joined.sort_values(["effect", then_by], ascending=False, kind="stable", ignore_index=True)


def names_of(labels: Labels, positions: Ints) -> Any:
    """Names where there are any, and otherwise the labels themselves."""
    if labels.details is not None and "name" in labels.details:
        return labels.details["name"].to_numpy()[positions]
    return labels.keys[positions].to_numpy()


def _described(labels: Labels, positions: Ints) -> list[str]:
    """Each state by its features, for a sentence."""
    features = labels.features if labels.details is None else labels.details
    rows = features.iloc[positions].to_dict("records")
    return [", ".join(f"{name}={value}" for name, value in row.items()) for row in rows]
