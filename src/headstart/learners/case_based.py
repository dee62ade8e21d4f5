"""Case-based decision theory as a decision maker. The equations are in `advice.cases.memory`."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.advice.cases.cases import NO_CASES, Cases
from headstart.advice.cases.memory import Recall, case_agent
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.preference import FadingPreference
from headstart.guidance.setup import Setup
from headstart.learners.learner import Learner


@dataclass(frozen=True)
class CaseBased(Recall, Learner):
    """Takes the action that went best in similar states, and remembers what came of it.

    It explores only by ties, and by leaving actions whose utility is below 0 for untried ones. So
    it settles for what is good enough. Its `q` holds mean utilities. Advice that is `Cases` starts
    off its memory; any other is followed by `FadingPreference`.

    Args:
        similarity: `Hamming()`, `Gaussian()`, or a function of two observations that returns a
            number from 0 to 1. With None, a state is alike only to itself.
        utility: "reward", "return" (discounted, to the episode's end), or a function of the reward.
        memory: The most cases to keep; the oldest are forgotten first. By default 10,000, or as
            many as it is given if those are more.
    """

    def agent(self, setup: Setup) -> TabularAgent:
        given = [source for source in setup.advice if isinstance(source, Cases)]
        for cases in given:
            if cases.recall.utility != self.utility:
                utilities = f"{cases.recall.utility!r}, but the learner's is {self.utility!r}"
                raise InputError(f"{cases.name}: the utility of these cases is {utilities}")
        records = np.concatenate([NO_CASES, *(cases.records for cases in given)])
        agent = case_agent(
            self.memories(setup.problem, setup.runs, records, setup.states.listed_indices()), setup.legal
        )
        others = tuple(source for source in setup.advice if source not in given)
        return FadingPreference().wrap(agent, replace(setup, advice=others))
