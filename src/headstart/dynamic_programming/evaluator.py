"""Runs policies of one table through the compiled methods. Each thread needs an evaluator of its own."""

from functools import cached_property

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import Chain, Moves, Numbering, follow
from headstart.dynamic_programming.finite_horizon import Stepper
from headstart.dynamic_programming.gauss_seidel import Aim
from headstart.dynamic_programming.interrupts import Pulse, new_pulse
from headstart.dynamic_programming.policy_evaluation import CRAMPED, MET, Settler
from headstart.jit.callbacks import Callback
from headstart.jit.compiling import Part, kernel
from headstart.progress import Progress

_MOST_ROOM = 2**27  # entries for elimination, of 12 bytes each; past that, iteration goes on alone


class PolicyBatch(Part):
    """Policies, and a row of values for each, in the order of `roots`. It holds a first guess."""

    policies: Ints
    roots: Indices
    values: Floats


class Tracer(Part):
    """Room for the chain of one policy, and its values."""

    moves: Moves
    names: Numbering
    chain: Chain
    values: Floats

    def load(self, batch: PolicyBatch, row: int, discount: float, pulse: Pulse) -> int:
        size = follow(self.moves, batch.policies[row], discount, batch.roots, self.names, self.chain, pulse)
        for number in range(len(batch.roots)):
            self.values[number] = batch.values[row, number]
        for number in range(len(batch.roots), size):
            self.values[number] = 0.0
        pulse.spend(4 * size)
        return size

    def store(self, batch: PolicyBatch, row: int) -> None:
        for number in range(len(batch.roots)):
            batch.values[row, number] = self.values[number]


class Evaluator:
    def __init__(self, moves: Moves, discount: float, progress: Progress | None = None) -> None:
        self._discount, self._pulse = float(discount), new_pulse(progress)
        self._states = states = (len(moves.offsets) - 1) // moves.actions
        self._links = links = len(moves.next_state)  # Memory that a chain does not fill costs nothing.
        self._tracer = Tracer(moves, Numbering.empty(states), Chain.empty(states, links), np.empty(states))

    def settle(self, batch: PolicyBatch, aim: Aim) -> bool:
        """Fill in the values without a horizon. Returns whether the aim was met."""
        while True:
            outcome, rows = _settle(self._tracer, self._settler, batch, self._discount, aim, *self._pulse)
            if outcome != CRAMPED:
                return outcome == MET
            self._settler = self._settler_with(8 * len(self._settler.elimination.pool))
            batch = PolicyBatch(batch.policies[rows:], batch.roots, batch.values[rows:])

    def step(self, batch: PolicyBatch, horizon: int) -> None:
        """Fill in the values over `horizon` steps."""
        _step(self._tracer, Stepper.empty(self._states), batch, self._discount, int(horizon), *self._pulse)

    @cached_property
    def _settler(self) -> Settler:
        return self._settler_with(self._states * min(self._states, 256) + 4096)

    def _settler_with(self, room: int) -> Settler:
        return Settler.empty(self._states, self._links, min(room, _MOST_ROOM), may_grow=room < _MOST_ROOM)


@kernel
def _settle(
    tracer: Tracer,
    settler: Settler,
    batch: PolicyBatch,
    discount: float,
    aim: Aim,
    beat: Callback,
    work: Ints,
) -> tuple[int, int]:
    """Returns the worst outcome, and the number of rows done."""
    pulse, worst = Pulse(beat, work), MET
    for row in range(len(batch.policies)):
        size = tracer.load(batch, row, discount, pulse)
        worst = max(worst, settler.settle(tracer.chain, size, tracer.values, aim, pulse))
        if worst == CRAMPED:
            return worst, row
        tracer.store(batch, row)
    return worst, len(batch.policies)


@kernel
def _step(
    tracer: Tracer,
    stepper: Stepper,
    batch: PolicyBatch,
    discount: float,
    horizon: int,
    beat: Callback,
    work: Ints,
) -> None:
    pulse = Pulse(beat, work)
    for row in range(len(batch.policies)):
        size = tracer.load(batch, row, 1.0, pulse)
        stepper.add_up(tracer.chain, size, tracer.values, discount, horizon, pulse)
        tracer.store(batch, row)
