"""The fixed Tetris player of Kim and Chang (2009), which looks two pieces ahead.

It takes the action that maximises lines² now, plus the mean over the five next pieces of their best
lines². It sees the whole field, which it keeps track of by making each of its moves on a copy.
"""

from dataclasses import dataclass

import numpy as np

from headstart.arrays import Ints
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.guidance.setup import Setup
from headstart.jit.batching import per_run
from headstart.jit.compiling import index
from headstart.learners.learner import Learner
from headstart.problems.builtin.tetris import TopTwoRows, WholeField, shape_of
from headstart.problems.builtin.tetris_field import ACTIONS, KINDS, SHAPES, TALLEST, Field, empty_fields

# Many actions of a piece give the same shape. For each action: the first that gives its shape.
_FIRST_ALIKE = (SHAPES[:, :, None] == SHAPES[:, None, :]).argmax(axis=2)


class LookaheadAgent(TabularAgent):
    field: Field  # as it stands in the game
    shown: Field  # as far as a state shows it
    trial: Field
    scores: Ints  # room to work in
    discards_rows: bool

    def begin(self, state: int) -> None:
        self.field.reset(0)

    def act(self, state: int, key: PRNGKey) -> int:
        return self._best(self.field, state, key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self._move(self.field, shape_of(transition.state, transition.action))
        if self.field.stack.height > TALLEST:  # steps fed by hand need not keep to the rules
            self.field.reset(self.field.window())

    def policy(self, state: int, key: PRNGKey) -> int:
        self.shown.reset(state // KINDS)
        return self._best(self.shown, state, key)

    def q_value(self, state: int, action: int) -> float:
        self.shown.reset(state // KINDS)
        return self._score(self.shown, shape_of(state, action)) / KINDS

    def _best(self, field: Field, state: int, key: PRNGKey) -> int:
        best = 0
        for action in range(ACTIONS):
            first = _FIRST_ALIKE[state % KINDS, action]
            score = self._score(field, shape_of(state, action)) if first == action else self.scores[first]
            self.scores[action], best = score, max(best, score)
        while self.scores[below(key, ACTIONS)] < best:
            key = fold_in(key, 1)
        return below(key, ACTIONS)

    def _score(self, field: Field, shape: int) -> int:
        """Five times the worth of a move: a whole number, so that ties are exact."""
        self.trial.copy(field)
        score = KINDS * self._move(self.trial, shape) ** 2
        for piece in range(KINDS):
            most = 0
            for action in range(ACTIONS):
                if _FIRST_ALIKE[piece, action] == action:
                    most = max(most, self.trial.lines_from(index(SHAPES[piece, action])))
            score += most * most
        return score

    def _move(self, field: Field, shape: int) -> int:
        lines = field.drop(shape)
        if self.discards_rows:
            field.reset(field.window())
        return lines


@dataclass(frozen=True)
class TetrisLookahead(Learner):
    """Plays `tetris` or `tetris-window` by looking two pieces ahead. It learns nothing and takes no advice.

    A policy is a choice for each state, so this player's `policy` sees only the top two rows.
    """

    def agent(self, setup: Setup) -> TabularAgent:
        dynamics = setup.problem.dynamics
        if not isinstance(dynamics, WholeField | TopTwoRows):
            raise InputError(f"TetrisLookahead plays only tetris and tetris-window, not {setup.problem.name}")
        if setup.advice:
            raise InputError("TetrisLookahead is a fixed player, and takes no advice")
        field, shown, trial = (empty_fields(setup.runs) for _ in range(3))
        scores = per_run(np.zeros((setup.runs, ACTIONS), np.int64))
        return LookaheadAgent(field, shown, trial, scores, isinstance(dynamics, TopTwoRows))
