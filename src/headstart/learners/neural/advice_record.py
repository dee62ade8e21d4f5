"""What each source of advice said at each step, and how far that is borne out."""

import json

import numpy as np

from headstart.approximation.action_values import ActionValues
from headstart.approximation.replay import ReplayBuffer
from headstart.arrays import Flags, Floats, Ints
from headstart.files.archive import Arrays
from headstart.policies.states import Advised

_MOST_STEPS_FOR_TRUST = 2000


class AdviceRecord:
    """It covers the agent's own steps, which are the last of its replay buffer.

    Attributes:
        trust_marks: For each fit, the step and then each source's trust.
    """

    def __init__(self, sources: int, n_actions: int) -> None:
        self.sources, self._n_actions = sources, n_actions
        self.trust_marks: list[list[float]] = []
        self._gists: dict[tuple[int, ...], int] = {}
        self._gist_by_step: list[int] = []

    def append(self, advised: Advised) -> None:
        if self.sources:
            self._gist_by_step.append(self._gists.setdefault(advised.gist, len(self._gists)))

    def spread_steps(self, most: int) -> Ints:
        """Evenly spaced steps, counted back from the end, so that they also index the replay buffer."""
        count = len(self._gist_by_step)
        return np.linspace(-count, -1, min(most, count)).astype(np.int64)

    def said(self, source: int, steps: Ints) -> tuple[Flags, Ints]:
        """Steps x actions: those that the source favoured most; and the rule behind them at each step."""
        gists, actions = [self._gist_by_step[step] for step in steps], range(self._n_actions)
        favoured = [[gist[2 * source] >> action & 1 for action in actions] for gist in self._gists]
        rules = np.array([gist[2 * source + 1] for gist in self._gists], np.int64)
        return np.array(favoured, np.bool_).reshape(-1, self._n_actions)[gists], rules[gists]

    def note_trust(self, data: ReplayBuffer, values: ActionValues) -> None:
        if self.sources:
            self.trust_marks.append([len(self._gist_by_step), *self.trust(data, values)])

    def trust(self, data: ReplayBuffer, values: ActionValues) -> list[float]:
        """For each source, the share of a random action's regret that its own avoid; NaN if none is known."""
        steps = self.spread_steps(_MOST_STEPS_FOR_TRUST)
        legal = data.legal[steps]
        q = values.q(data.x[steps], legal)
        regrets = np.where(legal, q.max(axis=1, keepdims=True) - q, 0)
        trusts = []
        for source in range(self.sources):
            favoured = self.said(source, steps)[0]
            own, at_random = (
                _summed_means(regrets, each & favoured.any(axis=1, keepdims=True))
                for each in (favoured, legal)
            )
            trusts.append(1 - own / at_random if at_random else np.nan)
        return trusts

    def to_arrays(self) -> Arrays:
        return {
            "gists": np.array(json.dumps(list(self._gists))),
            "gist_by_step": np.array(self._gist_by_step, np.int32),
            "trust_marks": np.array(self.trust_marks, np.float64),
        }

    def restore(self, arrays: Arrays) -> None:
        self._gists = {tuple(gist): number for number, gist in enumerate(json.loads(str(arrays["gists"])))}
        self._gist_by_step, self.trust_marks = arrays["gist_by_step"].tolist(), arrays["trust_marks"].tolist()


def _summed_means(regrets: Floats, chosen: Flags) -> float:
    return float(((regrets * chosen).sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)).sum())
