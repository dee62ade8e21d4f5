"""What the learner has seen, and what that says about what it has not.

States get *places* in the order in which they are met, so memory grows with experience. Place 0 is
the end of an episode. A *pair* is a place and an action; its *outcomes* are a linked list with one
entry for each place that it has led to.

Three things are learnt from all pairs together, so that a few tries of one pair go a long way:

- The *unseen* share μ: how often a pair with n tries and k outcomes went on to show a new outcome
  (in the manner of Good 1953). It soon nears 0 in a deterministic problem.
- The *evenness* α: an outcome seen c times has the chance (c + α) / (n + kα) among those seen. α is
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
_FIRST_PLACES = 64

_PLACE = np.dtype([("state", np.uint32), ("tries", np.float64), ("starts", np.float64)], align=True)
_PAIR = np.dtype(
    [
        ("tries", np.float64),
        ("scatter", np.float64),  # the squared deviations of its rewards from their outcomes' means
        ("branches", np.uint32),  # how many outcomes it has
        ("first", np.uint32),  # of its outcomes; 0 ends a list
        ("ends", np.uint32),  # 1 if it has ever ended an episode
        ("group", np.uint32),  # of the pairs with about as many tries and outcomes
    ],
    align=True,
)
_OUTCOME = np.dtype(
    [("count", np.float64), ("reward", np.float64), ("place", np.uint32), ("next", np.uint32)], align=True
)
_GROUP = np.dtype([("tries", np.float64), ("surprises", np.float64)])
_NOISE = np.dtype([("scatter", np.float64), ("repeats", np.float64)])

_MOST_BRANCHES = 8  # pairs with more outcomes share a group
_GROUPS = 2 * 48 * _MOST_BRANCHES  # two for each doubling of the tries
_EVENNESS = (0.0, 1.0, 4.0, 13.0, 40.0, 121.0)
_NOISE_PRIOR = 4.0  # what the whole problem's noise counts for, in tries
_TELLING_TRIES = 64  # after this many, a pair's own counts outweigh α


class Model(Part):
    legal: Flags
    discount: float
    place_of: Indices  # 0 for a state not yet met
    places: Records
    pairs: Records
    outcomes: Records
    groups: Records
    noises: Records  # of steps that go on, and of those that end an episode
    evenness_fit: Floats  # the log-likelihood of each candidate
    totals: Record

    def add_place(self, state: int) -> int:
        place = index(self.totals.places)
        self.place_of[state], self.places[place].state = place, state
        self.totals.places += 1
        self.totals.stale = -1  # the outcome that led here is still to be recorded
        return place

    def record(self, transition: Transition) -> bool:
        """Take in a step between states that have places. Returns whether a tried pair did something new."""
        totals, place = self.totals, self.place_of[transition.state]
        pair = self.pairs[place, transition.action]
        reached = index(END) if transition.terminated else self.place_of[transition.next_state]
        at = pair.first
        while at and self.outcomes[at].place != reached:
            at = self.outcomes[at].next

        surprised = pair.tries > 0 and not at
        if pair.tries:
            self.groups[pair.group].tries += 1
            self.groups[pair.group].surprises += surprised
        else:
            totals.tried += 1
        if pair.tries == 1:
            totals.second_tries += 1
            totals.second_differed += not at or self.outcomes[at].reward != transition.reward
        if at:
            self._fit_evenness(pair, self.outcomes[at].count)
        else:
            at = index(totals.outcomes)
            self.outcomes[at].place, self.outcomes[at].next, pair.first = reached, pair.first, at
            pair.branches += 1
            pair.ends |= transition.terminated
            totals.outcomes += 1
            totals.stale += 1

        self._add_reward(pair, self.outcomes[at], transition.reward)
        pair.tries += 1
        pair.group = int(2 * math.log2(pair.tries)) * _MOST_BRANCHES + min(pair.branches, _MOST_BRANCHES) - 1
        self.places[place].tries += 1
        totals.steps += 1
        totals.episodes += transition.terminated or transition.truncated
        return bool(surprised)

    def _add_reward(self, pair: Record, outcome: Record, reward: float) -> None:
        outcome.count += 1
        deviation = reward - outcome.reward
        outcome.reward += deviation / outcome.count
        scatter = deviation * (reward - outcome.reward)
        pair.scatter += scatter
        noise = self.noises[int(outcome.place == END)]
        noise.scatter += scatter
        noise.repeats += outcome.count > 1
        self.totals.least_reward = min(self.totals.least_reward, reward)
        self.totals.most_reward = max(self.totals.most_reward, reward)

    def _fit_evenness(self, pair: Record, count: float) -> None:
        if pair.branches > 1 and pair.tries < _TELLING_TRIES:
            fit, best = self.evenness_fit, 0
            for candidate, evenness in enumerate(_EVENNESS):
                fit[candidate] += math.log((count + evenness) / (pair.tries + pair.branches * evenness))
                best = candidate if fit[candidate] > fit[best] else best
            self.totals.evenness = _EVENNESS[best]

    def weight(self, pair: Record) -> float:
        """n + kα."""
        return float(pair.tries + pair.branches * self.totals.evenness)

    def backed_up(self, pair: Record, values: Floats) -> float:
        """The mean of r + γ values(s') over the outcomes of a pair that has some."""
        total, at = 0.0, pair.first
        while at:
            outcome = self.outcomes[at]
            gain = outcome.reward + self.discount * values[outcome.place]
            total += (outcome.count + self.totals.evenness) * gain
            at = outcome.next
        return total / self.weight(pair)

    def unseen(self, pair: Record) -> float:
        """μ. Before any evidence it is 1 / 2(n + 1), which counts for two tries."""
        group = self.groups[pair.group]
        return float((group.surprises + 1 / (pair.tries + 1)) / (group.tries + 2))

    def reward_variance(self, pair: Record) -> float:
        """Of the pair's mean reward, from noise alone."""
        pooled = self.noises[pair.ends].scatter / max(self.noises[pair.ends].repeats, 1)
        repeats = pair.tries - pair.branches
        return float((pair.scatter + _NOISE_PRIOR * pooled) / ((repeats + _NOISE_PRIOR) * pair.tries))

    def randomness(self) -> float:
        """How often the second try of a pair differed from the first."""
        return float((self.totals.second_differed + 0.5) / (self.totals.second_tries + 1))

    def size(self) -> int:
        """The work of one sweep over the model."""
        return int(self.totals.outcomes + self.totals.places * self.legal.shape[1])

    def has_room(self) -> bool:
        wanted = min(self.totals.places + 2, len(self.place_of) + 1)
        return bool(wanted <= len(self.places) and self.totals.outcomes < len(self.outcomes))

    def grown(self) -> Self:
        places = min(2 * rows_of(self.places).shape[1], len(self.legal) + 1)
        return self._replace(
            places=extended(self.places, places),
            pairs=extended(self.pairs, places),
            outcomes=extended(self.outcomes, 2 * rows_of(self.outcomes).shape[1]),
        )


def empty_model(setup: Setup, discount: float) -> Model:
    runs, (states, actions) = setup.runs, setup.problem.shape
    places = min(_FIRST_PLACES, states + 1)
    return Model(
        legal=setup.legal,
        discount=discount,
        place_of=per_run(np.zeros((runs, states), np.uint32)),
        places=per_run(np.zeros((runs, places), _PLACE)),
        pairs=per_run(np.zeros((runs, places, actions), _PAIR)),
        outcomes=per_run(np.zeros((runs, places * actions), _OUTCOME)),
        groups=per_run(np.zeros((runs, _GROUPS), _GROUP)),
        noises=per_run(np.zeros((runs, 2), _NOISE)),
        evenness_fit=per_run(np.zeros((runs, len(_EVENNESS)))),
        totals=memo(
            runs,
            steps=0,
            episodes=0,
            places=1,  # in use, with the end
            outcomes=1,  # in use, with the entry that ends lists
            tried=0,  # pairs
            stale=0,  # new outcomes since the last new state
            second_tries=0,
            second_differed=0,
            evenness=0.0,
            least_reward=math.inf,
            most_reward=-math.inf,
        ),
    )


def extended(field: Any, length: int) -> Any:
    """A per-run array with zeros added, up to this length."""
    rows = rows_of(field)
    longer = np.zeros((len(rows), length, *rows.shape[2:]), rows.dtype)
    longer[:, : rows.shape[1]] = rows
    return per_run(longer)
