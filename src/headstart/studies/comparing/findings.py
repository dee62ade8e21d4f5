"""What a comparison found."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from headstart.auditing.audit import Audit
from headstart.evaluation.gain import Gain
from headstart.policies.policy import Policy
from headstart.report.curves import plot_curves
from headstart.report.drawing import label_font, plain_text
from headstart.runs.run import Run
from headstart.studies.comparing.measures import (
    Measure,
    mean_heights,
    shares_of_time_ahead,
    steps_to_reach,
    verdict_from,
)
from headstart.studies.results import Results
from headstart.studies.run_sections import audit_of
from headstart.studies.statistics import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WITHOUT_ADVICE, GUIDED = "without advice", "guided"

_MISTAKES_LISTED = 20


class ComparisonFindings:
    """The best policy against the advice alone; and learning with the advice against learning without.

    Attributes:
        policy: The best one found: of any run, or else the advice itself. `to_policy` makes it a function.
        gain: What that earns over the advice alone, exactly or on fresh pairs of episodes.
        env_steps: Every step of the environment that the comparison took, scoring included.
        verdict: "helps", "hurts" or "no clear difference", from the interval of `time_ahead`.
        time_ahead: The share of the steps in which each arm had the better policy. Policies count as
            equal from 95% of the way from random play to the best, or from a `target` that you gave.
        head_start: The value before any step is taken.
        steps_to_target: The steps until the value holds `target`. Runs that never get there count
            with all of their steps, and `missed_target` says how many each arm has.
        area: The area under the learning curve, divided by its length: the mean value while learning.
        final_value: The value at the end.
        advice_alone: The value of following the advice, and of acting at random where it is silent.
        evaluation: What `policy` is worth. Its episodes had no say in picking it.
        optimum: The best value there is, if the problem has a table.
        run: The guided run that ended best.
        curves: `arm, seed, step, value` for the two arms that learn.
    """

    def __init__(
        self,
        results: Results,
        *,
        run: Run,
        policy: Any,
        gain: Gain,
        env_steps: int,
        optimum: float | None,
        target: float,
        good_enough: float,
    ) -> None:
        self.results, self.run, self.policy, self.problem = results, run, policy, run.problem
        self.gain, self.env_steps, self.optimum, self.target = gain, env_steps, optimum, target
        self.advice_alone, self.evaluation = Estimate(gain.before.value, *gain.before.interval), gain.after
        self.advice = run.batch.advice

        arms = results.runs(WITHOUT_ADVICE), results.runs(GUIDED)
        self.seeds = len(arms[0].seed)
        self.steps = min(int(arm.step[:, -1].min()) for arm in arms)  # with `episodes`, runs differ in steps
        reaching = [steps_to_reach(arm.step, arm.value, target) for arm in arms]
        self.head_start = Measure.of(*(arm.value[:, 0] for arm in arms))
        self.steps_to_target = Measure.of(*(steps for steps, _ in reaching))
        self.missed_target = {WITHOUT_ADVICE: reaching[0][1], GUIDED: reaching[1][1]}
        self.area = Measure.of(*(mean_heights(arm.step, arm.value, self.steps) for arm in arms))
        self.final_value = Measure.of(*(arm.value[:, -1] for arm in arms))
        shares = (shares_of_time_ahead(*each, good_enough, self.steps) for each in (arms, arms[::-1]))
        self.time_ahead = Measure.of(*shares)
        self.verdict = verdict_from(self.time_ahead)

    @property
    def curves(self) -> pd.DataFrame:
        return self.results.curves

    @property
    def measures(self) -> dict[str, Measure]:
        return {
            name: getattr(self, name)
            for name in ("head_start", "steps_to_target", "area", "final_value", "time_ahead")
        }

    def to_policy(self) -> Policy:
        """The best policy, as a function of raw observations."""
        return (
            self.run.to_policy() if self.policy is self.run.policy else Policy.of(self.problem, self.policy)
        )

    @cached_property
    def audit(self) -> Audit | None:
        """What `run` found out about the advice. Only the default learner can tell."""
        return audit_of(self.run)

    def to_frame(self) -> pd.DataFrame:
        """`measure, arm, mean, low, high`: every figure with its 95% interval."""
        rows = [
            (name, arm.replace("_", " "), *estimate)
            for name, measure in self.measures.items()
            for arm, estimate in vars(measure).items()
        ]
        rows.append(("final_value", "advice alone", *self.advice_alone))
        return pd.DataFrame(rows, columns=["measure", "arm", "mean", "low", "high"])

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain data."""
        findings = {
            "gain": self.gain.to_dict(),
            "env_steps": self.env_steps,
            "verdict": self.verdict,
            "problem": self.problem.name,
            "seeds": self.seeds,
            "steps": self.steps,
            "optimum": self.optimum,
            "advice_alone": self.advice_alone._asdict(),
            "target": self.target,
            "missed_target": self.missed_target,
            **{
                name: {arm: estimate._asdict() for arm, estimate in vars(measure).items()}
                for name, measure in self.measures.items()
            },
            "policy": {"value": self.evaluation.value, "episode_return": self.evaluation.episode_return},
        }
        if self.audit is not None:
            findings["trust"] = self.audit.trust.to_dict("records")
            findings["mistakes"] = self.audit.mistakes.head(_MISTAKES_LISTED).to_dict("records")
        return findings

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Both arms' learning curves with 95% bands, beside the optimum and the advice alone."""
        levels = {} if self.optimum is None else {"optimum": self.optimum}
        ax = plot_curves(self.curves, levels={**levels, "advice alone": self.advice_alone.mean}, ax=ax)
        ax.set_title(
            f"{plain_text(self.problem.name)}: what the advice does to learning", loc="left", **label_font()
        )
        return ax
