"""What the learner has seen, and what that says about what it has not.

*Visited states* are numbered in the order in which they are met, so memory grows with experience. 0 is
the end of an episode. A *pair* is a visited state and an action; its *outcomes* are a linked list with one
entry for each visited state that it has led to.

Three things are learnt from all pairs together, so that a few tries of one pair go a long way:

- The *missing mass* μ: how often a pair with n tries and k outcomes went on to show a new outcome
  (in the manner of Good 1953). It soon nears 0 in a deterministic problem.
- The *pseudo-count* α: an outcome seen c times has the chance (c + α) / (n + kα) among those seen. α is
  the candidate that has best predicted repeated outcomes. It is large where they are like a die's.
- The *noise*: the variance of a reward, given the pair and the outcome. Many problems pay only at
  the end, so steps that end an episode have a noise of their own.
"""

import math
from typing import Any, Self

import numpy as np

from headstart.arrays import Flags, Floats, Indices, Record, Records
from headstart.engine.contracts import Transition
from headstart.guidance.setup import Setup
from headstart.jit.batching import memo, per_run, rows_of
from headstart.jit.compiling import Part, index

END = 0
_FIRST_STATES = 64

_VISITED_STATE = np.dtype([("state", np.uint32), ("visits", np.float64), ("starts", np.float64)], align=True)
_PAIR = np.dtype(
    [
        ("visits", np.float64),
        ("sum_squares", np.float64),  # the squared deviations of its rewards from their outcomes' means
        ("successors", np.uint32),  # how many outcomes it has
        ("first", np.uint32),  # of its outcomes; 0 ends a list
        ("ends", np.uint32),  # 1 if it has ever ended an episode
        ("group", np.uint32),  # of the pairs with about as many tries and outcomes
    ],
    align=True,
)
_OUTCOME = np.dtype(
    [("count", np.float64), ("reward", np.float64), ("visited", np.uint32), ("next", np.uint32)], align=True
)
_GROUP = np.dtype([("visits", np.float64), ("novel", np.float64)])
_NOISE = np.dtype([("sum_squares", np.float64), ("repeats", np.float64)])

_MOST_SUCCESSORS = 8  # pairs with more outcomes share a group
_GROUPS = 2 * 48 * _MOST_SUCCESSORS  # two for each doubling of the tries
_PSEUDO_COUNTS = (0.0, 1.0, 4.0, 13.0, 40.0, 121.0)
_NOISE_PRIOR = 4.0  # what the whole problem's noise counts for, in tries
_FITTED_VISITS = 64  # after this many, a pair's own counts outweigh α


class CountModel(Part):
    legal: Flags
    discount: float
    visited_index: Indices  # 0 for a state not yet met
    visited_states: Records
    pairs: Records
    outcomes: Records
    groups: Records
    noises: Records  # of steps that go on, and of those that end an episode
    log_likelihoods: Floats  # the log-likelihood of each candidate
    totals: Record

    def add_state(self, state: int) -> int:
        visited = index(self.totals.visited_states)
        self.visited_index[state], self.visited_states[visited].state = visited, state
        self.totals.visited_states += 1
        self.totals.stale = -1  # the outcome that led here is still to be recorded
        return visited

    def record(self, transition: Transition) -> None:
        """Take in a step between visited states."""
        totals, visited = self.totals, self.visited_index[transition.state]
        pair = self.pairs[visited, transition.action]
        reached = index(END) if transition.terminated else self.visited_index[transition.next_state]
        at = pair.first
        while at and self.outcomes[at].visited != reached:
            at = self.outcomes[at].next

        if pair.visits:
            self.groups[pair.group].visits += 1
            self.groups[pair.group].novel += not at
        else:
            totals.tried += 1
        if pair.visits == 1:
            totals.second_visits += 1
            totals.second_differed += not at or self.outcomes[at].reward != transition.reward
        if at:
            self._fit_pseudo_count(pair, self.outcomes[at].count)
        else:
            at = index(totals.outcomes)
            self.outcomes[at].visited, self.outcomes[at].next, pair.first = reached, pair.first, at
            pair.successors += 1
            pair.ends |= transition.terminated
            totals.outcomes += 1
            totals.stale += 1

        self._add_reward(pair, self.outcomes[at], transition.reward)
        pair.visits += 1
        pair.group = (
            int(2 * math.log2(pair.visits)) * _MOST_SUCCESSORS + min(pair.successors, _MOST_SUCCESSORS) - 1
        )
        self.visited_states[visited].visits += 1
        totals.steps += 1

    def _add_reward(self, pair: Record, outcome: Record, reward: float) -> None:
        outcome.count += 1
        deviation = reward - outcome.reward
        outcome.reward += deviation / outcome.count
        sum_squares = deviation * (reward - outcome.reward)
        pair.sum_squares += sum_squares
        if outcome.count > 1:
            self.totals.largest_noise = max(self.totals.largest_noise, abs(deviation))
        noise = self.noises[int(outcome.visited == END)]
        noise.sum_squares += sum_squares
        noise.repeats += outcome.count > 1
        self.totals.least_reward = min(self.totals.least_reward, reward)
        self.totals.most_reward = max(self.totals.most_reward, reward)

    def _fit_pseudo_count(self, pair: Record, count: float) -> None:
        if pair.successors > 1 and pair.visits < _FITTED_VISITS:
            fit, best = self.log_likelihoods, 0
            for candidate, pseudo_count in enumerate(_PSEUDO_COUNTS):
                fit[candidate] += math.log(
                    (count + pseudo_count) / (pair.visits + pair.successors * pseudo_count)
                )
                best = candidate if fit[candidate] > fit[best] else best
            self.totals.pseudo_count = _PSEUDO_COUNTS[best]

    def weight(self, pair: Record) -> float:
        """n + kα."""
        return float(pair.visits + pair.successors * self.totals.pseudo_count)

    def backed_up(self, pair: Record, v: Floats) -> float:
        """The mean of r + γ values(s') over the outcomes of a pair that has some."""
        total, at = 0.0, pair.first
        while at:
            outcome = self.outcomes[at]
            gain = outcome.reward + self.discount * v[outcome.visited]
            total += (outcome.count + self.totals.pseudo_count) * gain
            at = outcome.next
        return total / self.weight(pair)

    def moments(self, pair: Record, v: Floats) -> tuple[float, float]:
        """The same mean, and the variance."""
        outcome, at = self.outcomes[pair.first], pair.first
        first = outcome.reward + self.discount * v[outcome.visited]  # sums from it keep precision
        total = squares = 0.0
        while at:
            outcome = self.outcomes[at]
            weight = outcome.count + self.totals.pseudo_count
            gap = outcome.reward + self.discount * v[outcome.visited] - first
            total, squares = total + weight * gap, squares + weight * gap * gap
            at = outcome.next
        share = 1 / self.weight(pair)
        return first + total * share, max(squares * share - (total * share) ** 2, 0.0)

    def missing_mass(self, pair: Record) -> float:
        """μ. Before any evidence it is 1 / 2(n + 1), which counts for two tries."""
        group = self.groups[pair.group]
        return float((group.novel + 1 / (pair.visits + 1)) / (group.visits + 2))

    def reward_variance(self, pair: Record) -> float:
        """Of the pair's mean reward, from noise alone."""
        pooled = self.noises[pair.ends].sum_squares / max(self.noises[pair.ends].repeats, 1)
        repeats = pair.visits - pair.successors
        return float((pair.sum_squares + _NOISE_PRIOR * pooled) / ((repeats + _NOISE_PRIOR) * pair.visits))

    def randomness(self) -> float:
        """How often the second try of a pair differed from the first."""
        return float((self.totals.second_differed + 0.5) / (self.totals.second_visits + 1))

    def size(self) -> int:
        """The work of one sweep over the model."""
        return int(self.totals.outcomes + self.totals.visited_states * self.legal.shape[1])

    def has_room(self) -> bool:
        wanted = min(self.totals.visited_states + 2, len(self.visited_index) + 1)
        return bool(wanted <= len(self.visited_states) and self.totals.outcomes < len(self.outcomes))

    def grown(self) -> Self:
        visited_states = min(2 * rows_of(self.visited_states).shape[1], len(self.legal) + 1)
        return self._replace(
            visited_states=extended(self.visited_states, visited_states),
            pairs=extended(self.pairs, visited_states),
            outcomes=extended(self.outcomes, 2 * rows_of(self.outcomes).shape[1]),
        )


def empty_model(setup: Setup, discount: float) -> CountModel:
    runs, (states, actions) = setup.runs, setup.shape
    visited_states = min(_FIRST_STATES, states + 1)
    return CountModel(
        legal=setup.legal,
        discount=discount,
        visited_index=per_run(np.zeros((runs, states), np.uint32)),
        visited_states=per_run(np.zeros((runs, visited_states), _VISITED_STATE)),
        pairs=per_run(np.zeros((runs, visited_states, actions), _PAIR)),
        outcomes=per_run(np.zeros((runs, visited_states * actions), _OUTCOME)),
        groups=per_run(np.zeros((runs, _GROUPS), _GROUP)),
        noises=per_run(np.zeros((runs, 2), _NOISE)),
        log_likelihoods=per_run(np.zeros((runs, len(_PSEUDO_COUNTS)))),
        totals=memo(
            runs,
            steps=0,
            visited_states=1,  # in use, with the end
            outcomes=1,  # in use, with the entry that ends lists
            tried=0,  # pairs
            stale=0,  # new outcomes since the last new state
            second_visits=0,
            second_differed=0,
            pseudo_count=0.0,
            least_reward=math.inf,
            most_reward=-math.inf,
            largest_noise=0.0,  # by which a reward has differed from its outcome's mean
        ),
    )


def extended(field: Any, length: int) -> Any:
    """A per-run array with zeros added, up to this length."""
    rows = rows_of(field)
    longer = np.zeros((len(rows), length, *rows.shape[2:]), rows.dtype)
    longer[:, : rows.shape[1]] = rows
    return per_run(longer)
