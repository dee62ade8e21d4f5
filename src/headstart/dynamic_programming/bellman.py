"""One step of looking ahead: q(s, a) = pay(s, a) + discount Σ p(t | s, a) v(t), and the best action."""

from typing import NamedTuple, Self

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.chains import EPSILON, Moves
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.callbacks import Callback
from headstart.jit.compiling import Part, index, kernel
from headstart.problems.problem import NO_ACTION
from headstart.problems.tables.table import Table

SLACK = 32 * EPSILON  # a gain this small, as a share of the terms summed, may be mere rounding
_NOTHING = 1e-290  # differences between smaller numbers have few digits
_SWEEPS_TO_A_CHOICE = 8


class Report(NamedTuple):
    """What a step of improvement found."""

    changes: int  # states whose action changed
    settled: bool  # whether every value is accurate
    residual: float  # the most by which a value differs from its best q, or from its action's
    size: float  # the largest value, in magnitude

    @property
    def error(self) -> float:
        """The residual, with room for rounding. Values are wrong by at most this much for each step."""
        return self.residual + SLACK * self.size


class Lookahead(Part):
    """A pair whose pay is -inf is never chosen. A state that holds NO_ACTION is worth 0."""

    moves: Moves
    discount: float
    pay: Floats
    q: Floats
    best: Floats  # each state's largest q

    @classmethod
    def empty(cls, table: Table, discount: float) -> Self:
        pairs = table.n_states * table.n_actions
        return cls(Moves.of(table), discount, np.empty(pairs), np.empty(pairs), np.empty(table.n_states))

    def look(self, pair: int, values: Floats) -> float:
        moves, total = self.moves, 0.0
        for outcome in moves.outcomes(pair):
            later = values[moves.next_state[outcome]]
            total += moves.probability[outcome] * (0.0 if moves.done[outcome] else later)
        return float(self.pay[index(pair)] + self.discount * total)

    def size(self, state: int, action: int, values: Floats) -> float:
        """The size of the terms that make up a q, which its rounding error is a share of."""
        if action == NO_ACTION:
            return 0.0
        moves, pair = self.moves, state * self.moves.actions + action
        size = abs(self.pay[index(pair)]) + _NOTHING
        for outcome in moves.outcomes(pair):
            if not moves.done[outcome]:
                size += moves.probability[outcome] * abs(values[moves.next_state[outcome]])
        return float(min(size, 1e300))

    def choose(self, state: int, values: Floats, policy: Ints, slack: float) -> tuple[float, float]:
        """Change the action if another beats it by more than `slack`. Returns the best q and the chosen."""
        q, first, choice = self.q, state * self.moves.actions, policy[index(state)]
        best, rival = 0.0 if choice == NO_ACTION else -np.inf, choice
        for action in range(self.moves.actions):
            worth = q[index(first + action)] = self.look(first + action, values)
            rival = action if worth > best else rival
            best = worth if worth > best else best
        held = 0.0 if choice == NO_ACTION else q[index(first + choice)]
        if best - held > slack * abs(best) / 2:
            noise = slack * (self.size(state, rival, values) + self.size(state, choice, values)) / 2
            if best - held > noise:
                policy[index(state)], held = rival, best
        return best, held

    def improve(self, values: Floats, policy: Ints, slack: float, accuracy: float, pulse: Pulse) -> Report:
        """Choose in every state, leaving the values as they are."""
        changes, settled, residual, largest = 0, True, 0.0, 0.0
        for state in range(len(values)):
            choice, value = policy[state], values[state]
            best, held = self.choose(state, values, policy, slack)
            changes += policy[state] != choice
            self.best[state] = best
            if np.isfinite(best):
                miss = max(best - value, value - held)
                residual, largest = max(residual, miss), max(largest, abs(best), abs(value))
                if settled and miss > accuracy * abs(value):
                    settled = miss <= 2 * slack * self.size(state, policy[state], values)
            self.beat(state, pulse)
        return Report(changes, settled, residual, largest)

    def beat(self, state: int, pulse: Pulse) -> None:
        """Count the work of a pass over the table, in blocks of states."""
        if state % 256 == 0:
            offsets, actions = self.moves.offsets, self.moves.actions
            outcomes = offsets[min((state + 256) * actions, len(self.q))] - offsets[state * actions]
            pulse.spend(outcomes + 256)


@kernel
def relax(
    ahead: Lookahead,
    values: Floats,
    policy: Ints,
    slack: float,
    accuracy: float,
    sweeps: int,
    beat: Callback,
    work: Ints,
) -> bool:
    """Update values in place, up and down the table, choosing anew in two sweeps of every few.

    Returns whether they came to rest.
    """
    pulse, last = Pulse(beat, work), len(values) - 1
    for sweep in range(sweeps):
        chooses, moved = sweep % _SWEEPS_TO_A_CHOICE < 2, False
        for place in range(last + 1):
            state = index(place if sweep % 2 else last - place)
            if chooses:
                _, value = ahead.choose(state, values, policy, slack)
                moved |= abs(value - values[state]) > max(accuracy, slack) * abs(value) / 2 + _NOTHING
                values[state] = value
            elif policy[state] != NO_ACTION:
                values[state] = ahead.look(state * ahead.moves.actions + policy[state], values)
            ahead.beat(state, pulse)
        if chooses and not moved:
            return True
    return False


@kernel
def improve(
    ahead: Lookahead,
    values: Floats,
    policy: Ints,
    slack: float,
    accuracy: float,
    beat: Callback,
    work: Ints,
) -> Report:
    return ahead.improve(values, policy, slack, accuracy, Pulse(beat, work))


@kernel
def start(ahead: Lookahead, policy: Ints, beat: Callback, work: Ints) -> None:
    """Fill in the pay, and choose the action that pays most."""
    moves = ahead.moves
    for state in range(len(policy)):
        best, choice = -np.inf, NO_ACTION
        for action in range(moves.actions):
            pair = index(state * moves.actions + action)
            pay = ahead.pay[pair] = moves.pay(pair) if len(moves.outcomes(pair)) else -np.inf
            choice = action if pay > best else choice
            best = pay if pay > best else best
        policy[state] = choice
        ahead.beat(state, Pulse(beat, work))
