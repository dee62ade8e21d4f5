"""The parts of a report that look inside one run: its audit and its policy."""

from pathlib import Path
from typing import TYPE_CHECKING

from headstart.auditing.audit import Audit
from headstart.policies.feature_policies import FunctionPolicy
from headstart.policies.policy import Policy
from headstart.report.curves import plot_curves
from headstart.report.page import Section
from headstart.report.policies import plot_policy
from headstart.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_ON_THE_PAGE = 30
_TRUST = "Trust is 1 for advice that is always right, and 0 for no better than guessing."
_MISTAKES = (
    "The worst first. The cost is the value lost each time, the evidence is in "
    "standard errors, and the effect is the cost times the discounted visits in an episode."
)
_RULES = "The states that each rule covers, and in how many it was tested and found wrong. The worst first."


def audit_of(run: Run) -> Audit | None:
    """Only a default learner can audit without more steps, and only if it had advice."""
    return run.audit() if run.learner.is_default and run.batch.advice else None


def save_policy(policy: Policy, folder: Path) -> None:
    """In each form that it has."""
    if policy.has_rows:
        policy.to_csv(folder / "policy.csv")
    if not isinstance(policy, FunctionPolicy):
        policy.save(folder / "policy.npz")


def policy_picture(run: Run) -> "Axes | None":
    """None where the policy has no entry for each state."""
    if run.q is None or isinstance(run.policy, Policy):
        return None
    return plot_policy(run.problem, run.policy, run.q, run.batch.advice)


def audit_sections(audit: Audit) -> list[Section]:
    ax = plot_curves(audit.trust_over_time, y="trust", by="source")
    ax.set_ylim(min(0, ax.get_ylim()[0]), 1.02)
    mistakes = audit.mistakes.drop(columns="state").rename(columns={"where": "state"})
    columns = ["source"] if len(audit.trust) > 1 else []
    columns += ["state", "advised", "better", "cost", "evidence", "effect"]
    reasons = audit.untested.value_counts(["source", "reason"]).rename("states").reset_index()
    tables = {
        "Where the advice is wrong": (_MISTAKES, mistakes[columns].head(_ROWS_ON_THE_PAGE)),
        "Rule by rule": (_RULES, audit.by_rule.head(_ROWS_ON_THE_PAGE)),
        "What was never tested": ("The advice may be right or wrong there.", reasons),
    }
    return [
        Section("Trust", _TRUST, ax.get_figure(root=True), audit.trust),
        *(Section(title, text, table=table) for title, (text, table) in tables.items() if len(table)),
    ]
