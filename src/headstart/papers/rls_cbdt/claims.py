"""Each of the paper's claims beside what the runs show."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from headstart.papers.rls_cbdt.experiments import BEST_C, MOST_LINES, OTHER_CS, STEPS_IN_A_ROUND, with_c

RULES = (
    "A ratio holds if it reaches 80% of the paper's, and a round if it is within a factor of 2. A method "
    "has converged when its mean over three rounds reaches 95% of its final score. It is at the optimum "
    "within 2% of the 200 lines that a game's pieces fill on average. A gain holds if its 95% interval over "
    "seeds is above 0."
)
ABLATIONS = {
    "rls-cbdt": "The paper's method",
    "no-cbdt": "Without CBDT",
    "theta-as-printed": "Theta as printed",
    "one-sub-agent": "One sub-agent",
    "shared-stream": "One sub-agent, shared steps",
    "rls-cbdt-from-zero": "From Q = 0",
    "sarsa": "Sarsa(0)",
    "sarsa-from-zero": "Sarsa(0) from Q = 0",
    "optimistic": "Optimistic Q-learning",
}


class Claim(NamedTuple):
    claim: str
    paper: str
    measured: str
    holds: bool
    rounds: int


class Curves:
    """Lines per game, by method."""

    def __init__(self, curves: pd.DataFrame) -> None:
        by_method = dict(iter(curves.groupby("method")))
        self._lines = {
            name: rows.pivot(index="round", columns="seed", values="lines")
            for name, rows in by_method.items()
        }
        self._steps = {name: rows.groupby("round")["steps"].mean() for name, rows in by_method.items()}

    def rounds(self, method: str) -> int:
        return len(self._lines[method])

    def smoothed(self, method: str) -> pd.Series:
        """By round: the mean over seeds, and over the three rounds up to it."""
        return self._lines[method].mean(axis="columns").rolling(3, min_periods=1).mean()

    def at(self, method: str, last: int) -> pd.Series:
        """By seed: the mean of the three rounds up to `last`."""
        return self._lines[method].loc[last - 2 : last].mean()

    def after_steps(self, method: str, steps: int) -> pd.Series:
        """The same, up to the last round that fits in so many environment steps."""
        return self.at(method, int((self._steps[method] <= steps).sum()))

    def final(self, method: str) -> float:
        """The mean of the last 50 rounds, or of the last half if that is fewer."""
        return float(self._lines[method].tail(min(50, math.ceil(self.rounds(method) / 2))).mean(axis=None))

    def converged(self, method: str) -> tuple[int, float]:
        """The round, and the environment steps up to its end."""
        first = int((self.smoothed(method) >= 0.95 * self.final(method)).idxmax())
        return first, float(self._steps[method][first])

    def leads_from(self, method: str, rival: pd.Series | float) -> int | None:
        """The round from which a method stays ahead, if it ends ahead."""
        ahead = self.smoothed(method) > rival
        return int(max(ahead.index[~ahead], default=0)) + 1 if ahead.iloc[-1] else None


def check_claims(curves: Curves) -> pd.DataFrame:
    rounds, short = curves.rounds("rls-cbdt"), curves.rounds("no-cbdt")
    ours, theirs = curves.final("rls-cbdt"), curves.final("sarsa")
    claims = [
        _times_better(curves, "cbdt", "CBDT", 3),
        _times_better(curves, "heuristic", "the heuristic", 2.6),
        *_twice_as_fast(curves),
        Claim(
            "Both converge to the optimum",
            "yes",
            f"{ours:.1f} and {theirs:.1f}, of the {MOST_LINES} lines that the pieces fill",
            min(ours, theirs) >= 0.98 * MOST_LINES,
            rounds,
        ),
        _passes(curves, "Sarsa(0)", curves.smoothed("sarsa"), 30),
        _passes(curves, "both fixed players", max(curves.final("cbdt"), curves.final("heuristic")), 10),
        _best_c(curves, "sarsa", "Sarsa(0)"),
        _best_c(curves, "rls-cbdt", "RLs-CBDT"),
        _gain(
            "RLs-CBDT beats Sarsa(0) at equal steps",
            curves.after_steps("rls-cbdt", rounds * STEPS_IN_A_ROUND) - curves.at("sarsa", rounds),
            rounds,
        ),
        _gain("CBDT adds to the gain", curves.at("rls-cbdt", short) - curves.at("no-cbdt", short), short),
    ]
    return pd.DataFrame(claims)


def ablation_table(curves: Curves) -> pd.DataFrame:
    """Lines per game with 95% intervals, after equal rounds and after equal environment steps."""
    last = curves.rounds("no-cbdt")
    steps = last * STEPS_IN_A_ROUND
    rows = [
        (title, _with_interval(curves.at(method, last)), _with_interval(curves.after_steps(method, steps)))
        for method, title in ABLATIONS.items()
    ]
    return pd.DataFrame(rows, columns=["variant", f"at round {last}", f"after {steps:,} steps"])


def _times_better(curves: Curves, rival: str, name: str, times: float) -> Claim:
    ours, theirs = curves.final("rls-cbdt"), curves.final(rival)
    measured = f"{ours / theirs:.1f} times ({ours:.1f} against {theirs:.1f})"
    holds = ours >= 0.8 * times * theirs
    return Claim(f"RLs-CBDT outscores {name}", f"{times} times", measured, holds, curves.rounds("rls-cbdt"))


def _twice_as_fast(curves: Curves) -> list[Claim]:
    (ours, our_steps), (theirs, their_steps) = curves.converged("rls-cbdt"), curves.converged("sarsa")
    by_rounds, by_steps, rounds = theirs / ours, their_steps / our_steps, curves.rounds("sarsa")
    return [
        Claim(
            "It converges faster than Sarsa(0)",
            "2 times (round 400 against 800)",
            f"{by_rounds:.1f} times (round {ours} against {theirs})",
            by_rounds >= 0.8 * 2,
            rounds,
        ),
        Claim(
            "The same, counting all steps", "not tested", f"{by_steps:.1f} times", by_steps >= 0.8 * 2, rounds
        ),
    ]


def _passes(curves: Curves, name: str, rival: pd.Series | float, near: int) -> Claim:
    first = curves.leads_from("rls-cbdt", rival)
    measured = "never" if first is None else f"round {first}"
    holds = first is not None and near / 2 <= first <= near * 2
    return Claim(f"It passes {name}", f"near round {near}", measured, holds, curves.rounds("rls-cbdt"))


def _best_c(curves: Curves, method: str, name: str) -> Claim:
    last = curves.rounds(with_c(method, OTHER_CS[0]))
    lines = {c: float(curves.at(with_c(method, c), last).mean()) for c in (*OTHER_CS, BEST_C)}
    best = max(lines, key=lines.__getitem__)
    measured = f"{best} ({' / '.join(f'{each:.0f}' for each in lines.values())})"
    return Claim(f"The best c for {name}", str(BEST_C), measured, best == BEST_C, last)


def _gain(claim: str, by_seed: pd.Series, rounds: int) -> Claim:
    holds = bool(by_seed.mean() > _margin(by_seed))
    return Claim(claim, "not tested", f"lines gained: {_with_interval(by_seed)}", holds, rounds)


def _margin(by_seed: pd.Series) -> float:
    """Half of a 95% interval for the mean; NaN for a single seed."""
    from scipy.special import stdtrit

    return float(stdtrit(len(by_seed) - 1, 0.975) * by_seed.sem())


def _with_interval(by_seed: pd.Series) -> str:
    mean, margin = by_seed.mean(), _margin(by_seed)
    return f"{mean:.1f}" + ("" if np.isnan(margin) else f" ({mean - margin:.1f} to {mean + margin:.1f})")
