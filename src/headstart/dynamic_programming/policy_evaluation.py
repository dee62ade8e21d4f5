"""The values of a chain without a horizon, one strongly connected component at a time."""

from typing import Self

import numpy as np

from headstart.arrays import Floats, Indices
from headstart.dynamic_programming.chains import NOWHERE, Chain
from headstart.dynamic_programming.components import Components
from headstart.dynamic_programming.elimination import Elimination
from headstart.dynamic_programming.gauss_seidel import ENDLESS, FULL_ACCURACY, Aim, Iteration
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.compiling import Part, index

# How a chain came out, from best to worst.
MET, UNFINISHED, CRAMPED = range(3)

TURN = 32  # sweeps in one turn of the race between iteration and elimination
_SMALL = 64  # components of this size go straight to elimination
_THIN = 2.2  # with so few links to a state, elimination has the first turn
_WINNING = 1e-3  # iteration keeps the turn while each one shrinks its error by this much
_TRICKLE = 1e-40  # with this leak, a value is the average reward of a step divided by it
_NO_GAIN = 1e-12  # an average reward this small, as a share of the largest, counts as 0


class Settler(Part):
    """Room to work in. One component at a time is copied to `block`, with its values in `found`."""

    components: Components
    iteration: Iteration
    elimination: Elimination
    block: Chain
    found: Floats
    slot: Indices  # each state's number in the block, or NOWHERE
    last_link: Indices
    may_grow: bool  # whether a caller would try again with more room for elimination

    @classmethod
    def empty(cls, states: int, links: int, room: int, may_grow: bool) -> Self:
        parts = Components.empty(states), Iteration.empty(states), Elimination.empty(states, room)
        slot, last_link = np.full((2, states), NOWHERE, np.uint32)
        return cls(*parts, Chain.empty(states, links), np.empty(states), slot, last_link, may_grow)

    def settle(self, chain: Chain, size: int, values: Floats, aim: Aim, pulse: Pulse) -> int:
        """Turn the guess in `values` into the chain's values."""
        outcome, start = MET, 0
        for component in range(self.components.find(chain, size, pulse)):
            end = int(self.components.ends[component])
            if end == start + 1:
                self.settle_state(chain, self.components.members[index(start)], values)
            else:
                members = self.components.members[start:end]
                self.copy_block(chain, size, members, values)
                outcome = max(outcome, self.settle_block(len(members), aim, pulse))
                for number, state in enumerate(members):
                    values[state], self.slot[state] = self.found[number], NOWHERE
                if outcome == CRAMPED:
                    break
            start = end
        return outcome

    def settle_state(self, chain: Chain, state: int, values: Floats) -> None:
        pay, leaving = chain.pay[state], chain.leak[state]
        looped = False
        for link in chain.links(state):
            if chain.target[link] == state:
                looped = True
            else:
                pay += chain.chance[link] * values[chain.target[link]]
                leaving += chain.chance[link]
        values[state] = pay / leaving if looped and pay != 0 else pay

    def copy_block(self, chain: Chain, size: int, members: Indices, values: Floats) -> None:
        """Links that leave the component become pay and leak. Those that stay put are scaled away."""
        block, slot, links = self.block, self.slot, 0
        for state in members:
            slot[state] = 0
        if len(members) > max(_SMALL, size // 16):
            # Sweeps are best made against the flow, and callers number the states along it.
            number = 0
            for state in range(size - 1, -1, -1):
                if slot[state] == 0:
                    members[number] = state
                    number += 1
        for number, state in enumerate(members):
            slot[state], self.found[number], self.last_link[number] = number, values[state], NOWHERE
        for number, state in enumerate(members):
            pay, leak, staying, first = chain.pay[state], chain.leak[state], 0.0, links
            for link in chain.links(state):
                target, chance = slot[chain.target[link]], chain.chance[link]
                if target == NOWHERE:
                    pay += chance * values[chain.target[link]]
                    leak += chance
                elif target != number:
                    staying += chance
                    if first <= self.last_link[target] < links:
                        block.chance[self.last_link[target]] += chance
                    else:
                        block.target[index(links)], block.chance[index(links)] = target, chance
                        self.last_link[target] = links
                        links += 1
            block.offsets[number + 1] = links
            scale = 1 / max(leak + staying, 1e-200)
            block.pay[number], block.leak[number] = pay * scale, leak * scale
            for link in block.links(number):
                block.chance[link] *= scale

    def settle_block(self, size: int, aim: Aim, pulse: Pulse) -> int:
        block, found = self.block, self.found
        most = least = leak = total = 0.0
        for state in range(size):
            most, least = max(most, block.pay[state]), min(least, block.pay[state])
            leak += block.leak[state]
            total += block.pay[state]
        if not np.isfinite(total) or most == least:
            return self.fill(size, total)
        if leak == 0 and (most == 0 or least == 0):
            return self.fill(size, total * np.inf)
        unit = (most - least) / _TRICKLE
        if leak == 0:  # Gains and losses go on for ever: the average decides.
            aim = Aim(FULL_ACCURACY, FULL_ACCURACY * unit, ENDLESS, False)
            for state in range(size):
                block.leak[state], found[state] = _TRICKLE, 0.0
        outcome = self.race(size, aim, pulse)
        if leak == 0:
            limit = found[0] * np.inf if abs(found[0]) > _NO_GAIN * unit else np.nan
            self.fill(size, limit)
        return outcome

    def fill(self, size: int, value: float) -> int:
        for state in range(size):
            self.found[state] = value
        return MET

    def race(self, size: int, aim: Aim, pulse: Pulse) -> int:
        """Nobody can tell which method suits a large block, so they take turns of equal work."""
        block, found, iteration, elimination = self.block, self.found, self.iteration, self.elimination
        sweeps, loaded, gap, links = 0, False, np.inf, int(block.offsets[size])
        is_thin = size <= _SMALL or links <= _THIN * size
        while True:
            if loaded or not is_thin:
                if sweeps == 0:
                    iteration.begin(block, size, found)
                turn = min(TURN if sweeps else TURN // 2, aim.patience - sweeps)
                met = iteration.run(block, size, found, aim, turn, pulse)
                gap, last_gap = iteration.gap(size), gap
                sweeps += turn
                if met or sweeps >= aim.patience:
                    iteration.finish(size, found, aim, met)
                    return MET if met else UNFINISHED
                if sweeps < TURN or gap < _WINNING * last_gap < np.inf:
                    continue
            if not loaded:
                elimination.load(block, size)
                loaded = True
            if not elimination.is_full():
                budget = ENDLESS if size <= _SMALL else TURN * (size + links)
                elimination.run(size, budget, pulse)
            if elimination.is_full():
                if self.may_grow:
                    return CRAMPED
            elif elimination.is_done(size):
                elimination.substitute(size, found)
                return MET
