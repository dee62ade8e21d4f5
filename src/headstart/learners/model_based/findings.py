"""What one run of the default learner has found, as plain arrays for use in Python."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.arrays import Flags, Floats, Ints
from headstart.jit.batching import one_run, rows_of
from headstart.jit.compiling import index, kernel
from headstart.learners.model_based.agent import ModelAgent
from headstart.learners.model_based.model import END


@dataclass(frozen=True, eq=False)
class Moves:
    """A sparse matrix. SciPy's would do, but importing it takes longer than a whole audit."""

    rows: Ints
    columns: Ints
    weights: Floats
    height: int

    def __matmul__(self, terms: Floats) -> Floats:
        columns = terms[:, np.newaxis] if terms.ndim == 1 else terms
        product = np.zeros((self.height, columns.shape[1]))
        _multiply(self.rows, self.columns, self.weights, np.ascontiguousarray(columns), product)
        return product.reshape(self.height, *terms.shape[1:])

    def backwards(self) -> "Moves":
        """The transpose of a square matrix."""
        return Moves(self.columns, self.rows, self.weights, self.height)


@dataclass(frozen=True, eq=False)
class Findings:
    """Arrays have a row for each state that was met, and a column for each action where they have two axes.

    Attributes:
        states: The index of each row's state.
        tried: Whether the action was tried, and is legal.
        error: The standard error of `q` that comes from the pair's own outcomes.
        starts: The share of episodes that started there.
        moves: The discount times the chance of each next state, in row `row * actions + action`.
        shares: For each source, how it splits its preference; a row of zeros where it is silent.
        ceiling: What an untried action is hoped to be worth.
        trust_marks: Rows of a step and each source's trust at that step.
    """

    states: Ints
    legal: Flags
    tried: Flags
    q: Floats
    error: Floats
    leader: Ints
    starts: Floats
    moves: Moves
    shares: Floats
    ceiling: float
    trust: Floats
    trust_marks: Floats

    @classmethod
    def of(cls, agents: ModelAgent) -> Self:
        """Of the first run in a batch."""
        model, beliefs, clock = agents.model, agents.reviewed, rows_of(agents.clock)[0]
        met = slice(1, rows_of(model.totals)["places"][0])
        places, pairs = rows_of(model.places)[0, met], rows_of(model.pairs)[0, met]
        states = places["state"].astype(np.int64)
        shares = np.zeros((len(beliefs.counsel.weights), *pairs.shape))
        _review_and_read(agents, shares)
        ratings, trust = rows_of(beliefs.ratings)[0, met], rows_of(beliefs.counsel.sources)["trust"][0]
        marks = rows_of(agents.trust_marks)[0, : clock["marks"]]
        return cls(
            states=states,
            legal=model.legal[states],
            tried=model.legal[states] & (pairs["tries"] > 0),
            q=ratings["q"].copy(),
            error=ratings["error"].copy(),
            leader=rows_of(beliefs.verdicts)["leader"][0, met].astype(np.int64),
            starts=places["starts"] / max(places["starts"].sum(), 1),
            moves=_moves(agents, met),
            shares=shares,
            ceiling=float(rows_of(agents.optimism.outlook)["ceiling"][0]),
            trust=trust.copy(),
            trust_marks=np.vstack([marks[marks[:, 0] < clock["steps"]], [clock["steps"], *trust]]),
        )

    def moves_of(self, actions: Ints) -> Moves:
        """States x states, for one action in each."""
        rows, action = np.divmod(self.moves.rows, self.q.shape[1])
        taken = action == actions[rows]
        return Moves(rows[taken], self.moves.columns[taken], self.moves.weights[taken], len(actions))


def _moves(agents: ModelAgent, met: slice) -> Moves:
    model = agents.model
    totals, pairs = rows_of(model.totals)[0], rows_of(model.pairs)[0, met]
    outcomes = rows_of(model.outcomes)[0, : totals["outcomes"]]
    owner = np.zeros(len(outcomes), np.int64)
    rows, at = np.arange(pairs.size), pairs["first"].ravel()
    while at.any():  # all the linked lists are walked side by side
        rows, at = rows[at > 0], at[at > 0]
        owner[at] = rows
        at = outcomes["next"][at]
    going_on = outcomes["place"] != END
    outcomes, owner = outcomes[going_on], owner[going_on]
    weights = (pairs["tries"] + pairs["branches"] * totals["evenness"]).ravel()
    chances = model.discount * (outcomes["count"] + totals["evenness"]) / weights[owner]
    return Moves(owner, outcomes["place"].astype(np.int64) - 1, chances, pairs.size)


@kernel
def _multiply(rows: Ints, columns: Ints, weights: Floats, terms: Floats, product: Floats) -> None:
    for entry in range(len(rows)):
        for draw in range(terms.shape[1]):
            product[rows[entry], draw] += weights[entry] * terms[columns[entry], draw]


@kernel
def _review_and_read(agents: ModelAgent, shares: Floats) -> None:
    agent = one_run(agents, 0)
    agent.update_policy()
    counsel = agent.reviewed.counsel
    for source, row in np.ndindex(shares.shape[:2]):
        if counsel.read(agent.model, source, index(agent.model.places[row + 1].state)):
            for action, share in enumerate(counsel.shares):
                shares[source, row, action] = share
