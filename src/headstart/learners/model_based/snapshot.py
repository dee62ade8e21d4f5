"""What one run of the default learner has found, as plain arrays for use in Python."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.jit.batching import one_run, rows_of
from headstart.jit.compiling import index, kernel
from headstart.learners.model_based.agent import ModelAgent
from headstart.learners.model_based.convergence import tolerance

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Arrays have a row for each state that was met, and a column for each action where they have two axes.

    Attributes:
        states: The index of each row's state.
        tried: Whether the action was tried, and is legal.
        visits: How often it was tried.
        error: The standard error of `q` that comes from the pair's own outcomes.
        starts: The share of episodes that started there.
        transitions: The discount times the chance of each next state, in row `row * actions + action`.
        shares: For each source, how it splits its preference; a row of zeros where it is silent.
        v_max: What an untried action is taken to be worth.
        largest_surprise: The most by which any step's r + γV(s') has differed from its pair's mean.
        tolerance: The error that planning may have left in `q`.
        discount: The one planned with.
        trust_marks: Rows of a step and each source's trust at that step.
    """

    states: Ints
    legal: Flags
    tried: Flags
    visits: Floats
    q: Floats
    error: Floats
    greedy: Ints
    starts: Floats
    transitions: "csr_array"
    shares: Floats
    v_max: float
    largest_surprise: float
    tolerance: float
    discount: float
    trust: Floats
    trust_marks: Floats

    @classmethod
    def of(cls, agents: ModelAgent) -> Self:
        """Of the first run in a batch."""
        model, values, clock = agents.model, agents.converged, rows_of(agents.clock)[0]
        met = slice(1, rows_of(model.totals)["visited_states"][0])
        visited_states, pairs = rows_of(model.visited_states)[0, met], rows_of(model.pairs)[0, met]
        states = visited_states["state"].astype(np.int64)
        shares = np.zeros((values.advice_prior.weights.shape[1], *pairs.shape))
        _converge_and_read(agents, shares)
        estimates, trust = rows_of(values.estimates)[0, met], rows_of(values.advice_prior.sources)["trust"][0]
        marks = rows_of(agents.trust_marks)[0, : clock["marks"]]
        transitions, surprise = _transitions(agents, met)
        return cls(
            states=states,
            legal=model.legal[states],
            tried=model.legal[states] & (pairs["visits"] > 0),
            visits=pairs["visits"].copy(),
            q=estimates["q"].copy(),
            error=estimates["error"].copy(),
            greedy=rows_of(values.states)["greedy"][0, met].astype(np.int64),
            starts=visited_states["starts"] / max(visited_states["starts"].sum(), 1),
            transitions=transitions,
            shares=shares,
            v_max=float(rows_of(agents.optimism.levels)["v_max"][0]),
            largest_surprise=surprise,
            tolerance=tolerance(rows_of(values.summary)[0]),
            discount=model.discount,
            trust=trust.copy(),
            trust_marks=np.vstack([marks[marks[:, 0] < clock["steps"]], [clock["steps"], *trust]]),
        )

    def transitions_of(self, actions: Ints) -> "csr_array":
        """States x states, for one action in each."""
        return self.transitions[np.arange(len(actions)) * self.q.shape[1] + actions]


def _transitions(agents: ModelAgent, met: slice) -> tuple["csr_array", float]:
    """With the largest surprise."""
    from scipy.sparse import csr_array

    model = agents.model
    totals, pairs = rows_of(model.totals)[0], rows_of(model.pairs)[0, met]
    outcomes = rows_of(model.outcomes)[0, : totals["outcomes"]]
    owner = np.zeros(len(outcomes), np.int64)
    rows, at = np.arange(pairs.size), pairs["first"].ravel()
    while at.any():  # all the linked lists are walked side by side
        rows, at = rows[at > 0], at[at > 0]
        owner[at] = rows
        at = outcomes["next"][at]
    outcomes, owner = outcomes[1:], owner[1:]  # the first entry only ends lists
    weights = (pairs["visits"] + pairs["successors"] * totals["pseudo_count"]).ravel()
    chances = (outcomes["count"] + totals["pseudo_count"]) / weights[owner]
    reached = outcomes["visited"].astype(np.int64)
    targets = outcomes["reward"] + model.discount * rows_of(agents.converged.v)[0, reached]
    surprises = np.abs(targets - np.bincount(owner, chances * targets)[owner])
    matrix = csr_array((model.discount * chances, (owner, reached)), shape=(pairs.size, len(pairs) + 1))
    return matrix[:, met], float(max(surprises.max(initial=0), totals["largest_noise"]))


@kernel
def _converge_and_read(agents: ModelAgent, shares: Floats) -> None:
    agent = one_run(agents, 0)
    agent.update_policy()
    advice_prior = agent.converged.advice_prior
    for source, row in np.ndindex(shares.shape[:2]):
        if advice_prior.read(agent.model, source, index(agent.model.visited_states[row + 1].state)):
            for action, share in enumerate(advice_prior.shares):
                shares[source, row, action] = share
