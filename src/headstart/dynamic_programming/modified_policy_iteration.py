"""Opening rounds of policy iteration, which are all that a large, well-mixed table needs.

Such a table is slow to read, so the policy's links are kept apart and patched, and a state is looked
at again only when another action could have caught up. Sweeps correct the level that all values share,
and so converge as fast as the table mixes. Nothing here is trusted: the caller checks the result.
"""

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import SLACK, Lookahead
from headstart.dynamic_programming.chains import EPSILON, Chain
from headstart.dynamic_programming.interrupts import Pulse
from headstart.jit.callbacks import Callback
from headstart.jit.compiling import Part, index, kernel
from headstart.problems.problem import NO_ACTION

_MOST_ROUNDS = 20
_SWEEPS_TO_HALVE = 6  # a table that takes more sweeps than this to halve an error does not mix well
_SHRINK = 0.1  # how much nearer to its values each round brings a policy that is still changing


class Hurry(Part):
    ahead: Lookahead
    policy: Ints
    values: Floats
    chain: Chain  # each state has room for its longest action
    before: Floats  # the values at the last round of choices
    ceiling: Floats  # the most that any action not chosen can be worth

    def make_room(self) -> None:
        moves = self.ahead.moves
        for state in range(len(self.policy)):
            longest = 0
            for pair in range(state * moves.actions, (state + 1) * moves.actions):
                longest = max(longest, len(moves.outcomes(pair)))
            self.chain.offsets[state + 1] = self.chain.offsets[state] + longest

    def patch(self, state: int) -> None:
        """Copy the links of the state's action."""
        moves, chain, discount = self.ahead.moves, self.chain, self.ahead.discount
        link, pay, leak = chain.offsets[state], 0.0, 1.0
        if self.policy[state] != NO_ACTION:
            pair = state * moves.actions + self.policy[state]
            pay, leak = self.ahead.pay[pair], 1 - discount
            for outcome in moves.outcomes(pair):
                chance = discount * moves.probability[outcome]
                if moves.done[outcome]:
                    leak, chance = leak + chance, 0.0
                chain.target[link], chain.chance[link] = moves.next_state[outcome], chance
                link = index(link + 1)
        for spare in range(link, chain.offsets[state + 1]):
            chain.target[spare], chain.chance[spare] = state, 0.0
        chain.pay[state], chain.leak[state] = pay, leak

    def backup(self, state: int) -> float:
        total = self.chain.pay[state]
        for link in self.chain.links(state):
            total += self.chain.chance[link] * self.values[self.chain.target[link]]
        return float(total)

    def evaluate(self, shrink: float, accuracy: float, pulse: Pulse) -> bool:
        """Sweep until the change has shrunk by `shrink`, or meets `accuracy`. False if that is too slow."""
        values, leak, states = self.values, self.chain.leak, len(self.values)
        leaking, least, most = 0.0, np.inf, 0.0
        for state in range(states):
            leaking += leak[state]
            least, most = min(least, abs(values[state])), max(most, abs(values[state]))
        enough = max(accuracy * least / 2, 8 * EPSILON * most)
        level, sweeps, due = 0.0, 0, np.inf
        while True:
            total = largest = 0.0
            for state in range(states):
                value = self.backup(state) - level * leak[state]
                total += value - values[state]
                largest = max(largest, abs(value - values[state]))
                values[state] = value
            # Half of the links lead to values that this sweep has renewed, which doubles its drift.
            level += total / leaking / 2
            pulse.spend(states + self.chain.offsets[states])
            enough = enough if sweeps else max(enough, shrink * largest)
            if largest <= enough or (sweeps % _SWEEPS_TO_HALVE == 0 and not largest < due):
                break
            due = due if sweeps % _SWEEPS_TO_HALVE else largest / 2
            sweeps += 1
        for state in range(states):
            values[state] += level
        return largest <= enough

    def choose(self, pulse: Pulse) -> int:
        """Returns the number of actions changed."""
        ahead, values, actions, rise, changes = self.ahead, self.values, self.ahead.moves.actions, 0.0, 0
        for state in range(len(values)):
            rise, self.before[state] = max(rise, values[state] - self.before[state]), values[state]
        for state in range(len(values)):
            self.ceiling[state] += ahead.discount * rise
            ahead.beat(state, pulse)
            if self.ceiling[state] <= values[state]:
                continue
            held = self.policy[state]
            _, values[state] = ahead.choose(state, values, self.policy, SLACK)
            ceiling = -np.inf
            for action in range(actions):
                worth = ahead.q[index(state * actions + action)]
                ceiling = max(ceiling, -np.inf if action == self.policy[state] else worth)
            self.ceiling[state] = ceiling
            if self.policy[state] != held:
                self.patch(state)
                changes += 1
        return changes


def hurry(
    ahead: Lookahead, policy: Ints, values: Floats, accuracy: float, pulse: tuple[Callback, Ints]
) -> bool:
    """Improve `policy` and `values`. Returns whether they are worth checking."""
    states = len(policy)
    chain = Chain.empty(states, len(ahead.moves.next_state))
    parts = Hurry(ahead, policy, values, chain, np.zeros(states), np.full(states, np.inf))
    return _hurry(parts, accuracy, *pulse)


@kernel
def _hurry(parts: Hurry, accuracy: float, beat: Callback, work: Ints) -> bool:
    pulse, states = Pulse(beat, work), len(parts.policy)
    parts.make_room()
    for state in range(states):
        parts.patch(state)
        parts.ahead.beat(state, pulse)
    changes = states
    for done in range(_MOST_ROUNDS):
        shrink = _SHRINK if changes > states // 10_000 else 0.0
        if not parts.evaluate(shrink, accuracy, pulse):
            return False
        before, changes = changes, parts.choose(pulse)
        if changes == 0 and shrink == 0:
            return True
        if done < 3 and 0.75 * before < changes < 1.5 * before < states / 10:
            return False  # a front that creeps along
    return False
