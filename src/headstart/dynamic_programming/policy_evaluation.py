"""Policy evaluation without a horizon, one strongly connected component at a time."""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices, Ints
from headstart.dynamic_programming.chains import NOWHERE, Chain, InducedChain
from headstart.dynamic_programming.components import Components
from headstart.dynamic_programming.elimination import Elimination
from headstart.dynamic_programming.gauss_seidel import FULL_ACCURACY, UNLIMITED, GaussSeidel, StoppingRule
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import Part, index, inline, kernel
from headstart.problems.tables.table import Table

_CONVERGED, _UNFINISHED, _OUT_OF_ROOM = range(3)  # from best to worst

TURN = 32  # sweeps in one turn of the race between Gauss-Seidel and elimination
_SMALL = 64  # components of this size go straight to elimination
_THIN = 2.2  # with so few edges to a state, elimination has the first turn
_WINNING = 1e-3  # Gauss-Seidel keeps the turn while each one shrinks its error by this much
_VANISHING = 1e-40  # with this termination probability, a value is the average reward divided by it
_NO_GAIN = 1e-12  # an average reward this small, as a share of the largest, counts as 0
_MOST_ROOM = 2**27  # entries for elimination, of 12 bytes each; past that, Gauss-Seidel goes on alone


class PolicyEvaluation:
    """Evaluates policies of one table. Each thread needs its own."""

    def __init__(self, table: Table, discount: float, interrupts: InterruptCheck) -> None:
        self._discount, states = float(discount), table.n_states
        self._induced, self._components = InducedChain.empty(table, interrupts), Components.empty(states)
        self._block, self._sweeps = Block.empty(table, interrupts), GaussSeidel.empty(states)
        self._make_room(states * min(states, 256) + 4096)

    def run(self, policies: Ints, roots: Indices, values: Floats, rule: StoppingRule) -> bool:
        """`values` is policies x roots, and holds a first guess. Returns whether the rule was met."""
        while True:
            parts = self._induced, self._components, self._block, self._sweeps, self._elimination
            status, rows = _evaluate(*parts, policies, roots, values, self._discount, rule)
            if status != _OUT_OF_ROOM:
                return status == _CONVERGED
            self._make_room(8 * len(self._elimination.pool))
            policies, values = policies[rows:], values[rows:]

    def _make_room(self, room: int) -> None:
        states = len(self._induced.states)
        self._elimination = Elimination.empty(states, min(room, _MOST_ROOM), may_grow=room < _MOST_ROOM)


class Block(Part):
    """One component, as a chain of its own."""

    chain: Chain
    values: Floats
    numbers: Indices  # each state's number in the block, or NOWHERE
    last_edge: Indices  # to each state, so that repeated edges can be merged

    @classmethod
    def empty(cls, table: Table, interrupts: InterruptCheck) -> Self:
        numbers, last_edge = np.full((2, table.n_states), NOWHERE, np.uint32)
        return cls(Chain.empty(table, interrupts), np.empty(table.n_states), numbers, last_edge)

    def load(self, whole: Chain, size: int, members: Indices, values: Floats) -> None:
        """Edges that leave the component become reward and termination. Self-loops are scaled away."""
        chain, numbers, edges = self.chain, self.numbers, 0
        for state in members:
            numbers[state] = 0
        if len(members) > max(_SMALL, size // 16):
            # Sweeps are best made against the flow, and callers number the states along it.
            number = 0
            for state in range(size - 1, -1, -1):
                if numbers[state] == 0:
                    members[number] = state
                    number += 1
        for number, state in enumerate(members):
            numbers[state], self.values[number], self.last_edge[number] = number, values[state], NOWHERE
        for number, state in enumerate(members):
            reward, termination, staying, first = whole.reward[state], whole.termination[state], 0.0, edges
            for edge in whole.edges(state):
                successor, probability = numbers[whole.successor[edge]], whole.probability[edge]
                if successor == NOWHERE:
                    reward += probability * values[whole.successor[edge]]
                    termination += probability
                elif successor != number:
                    staying += probability
                    if first <= self.last_edge[successor] < edges:
                        chain.probability[self.last_edge[successor]] += probability
                    else:
                        chain.successor[index(edges)] = successor
                        chain.probability[index(edges)] = probability
                        self.last_edge[successor] = edges
                        edges += 1
            chain.offsets[number + 1] = edges
            scale = 1 / max(termination + staying, 1e-200)
            chain.reward[number], chain.termination[number] = reward * scale, termination * scale
            for edge in chain.edges(number):
                chain.probability[edge] *= scale


@kernel
def _evaluate(
    induced: InducedChain,
    components: Components,
    block: Block,
    sweeps: GaussSeidel,
    elimination: Elimination,
    policies: Ints,
    roots: Indices,
    root_values: Floats,
    discount: float,
    rule: StoppingRule,
) -> tuple[int, int]:
    """Returns the worst status, and the number of rows done."""
    chain, values, status = induced.chain, induced.values, _CONVERGED
    for row in range(len(policies)):
        size = induced.load(policies[row], discount, roots, root_values[row])
        for component in range(components.find(chain, size)):
            members = components.members[components.starts[component] : components.starts[component + 1]]
            if len(members) == 1:
                values[members[0]] = _lone_value(chain, members[0], values)
                continue
            block.load(chain, size, members, values)
            status = max(status, _solve(block, len(members), sweeps, elimination, rule))
            for number, state in enumerate(members):
                values[state], block.numbers[state] = block.values[number], NOWHERE
            if status == _OUT_OF_ROOM:
                return status, row
        induced.store(root_values[row])
    return status, len(policies)


@inline
def _lone_value(chain: Chain, state: int, values: Floats) -> float:
    """The value of a state that is a component by itself."""
    reward, leaving, loops = chain.reward[state], chain.termination[state], False
    for edge in chain.edges(state):
        if chain.successor[edge] == state:
            loops = True
        else:
            reward += chain.probability[edge] * values[chain.successor[edge]]
            leaving += chain.probability[edge]
    return float(reward / leaving if loops and reward != 0 else reward)


@inline
def _solve(block: Block, size: int, sweeps: GaussSeidel, elimination: Elimination, rule: StoppingRule) -> int:
    """Nobody can tell which method suits a large block, so they take turns of equal work."""
    chain, values = block.chain, block.values
    lowest = highest = termination = total = 0.0
    for state in range(size):
        lowest, highest = min(lowest, chain.reward[state]), max(highest, chain.reward[state])
        termination += chain.termination[state]
        total += chain.reward[state]
    if not np.isfinite(total) or lowest == highest:
        return _fill(values, size, total)
    if termination == 0 and (lowest == 0 or highest == 0):
        return _fill(values, size, total * np.inf)
    unit = (highest - lowest) / _VANISHING
    if termination == 0:  # Gains and losses go on for ever: the average reward decides.
        rule = StoppingRule(FULL_ACCURACY, FULL_ACCURACY * unit, UNLIMITED, False)
        for state in range(size):
            chain.termination[state], values[state] = _VANISHING, 0.0

    done, loaded, error, edges = 0, False, np.inf, int(chain.offsets[size])
    while True:
        if loaded or (size > _SMALL and edges > _THIN * size):
            if done == 0:
                sweeps.begin(chain, size, values)
            turn = min(TURN if done else TURN // 2, rule.max_sweeps - done)
            met = sweeps.run(chain, size, values, rule, turn)
            error, last_error = sweeps.error_bound(size), error
            done += turn
            if met or done >= rule.max_sweeps:
                sweeps.finish(size, values, rule, met)
                if not met:
                    return _UNFINISHED
                break
            if done < TURN or error < _WINNING * last_error < np.inf:
                continue
        if not loaded:
            elimination.load(chain, size)
            loaded = True
        if elimination.run(size, UNLIMITED if size <= _SMALL else TURN * (size + edges), chain.interrupts):
            elimination.substitute(size, values)
            break
        if elimination.is_full() and elimination.may_grow:
            return _OUT_OF_ROOM
    if termination == 0:
        _fill(values, size, values[0] * np.inf if abs(values[0]) > _NO_GAIN * unit else np.nan)
    return _CONVERGED


@inline
def _fill(values: Floats, size: int, value: float) -> int:
    for state in range(size):
        values[state] = value
    return _CONVERGED
