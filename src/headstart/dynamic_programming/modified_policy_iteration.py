"""Modified policy iteration, which is all that a large, well-mixed table needs.

Such a table is slow to read, so the policy's edges are kept apart and patched, and a state is looked
at again only when another action could have caught up. Sweeps correct the level that all values share,
and so converge as fast as the table mixes. Nothing here is trusted: the caller checks the result.
"""

import numpy as np

from headstart.arrays import Floats, Ints
from headstart.dynamic_programming.bellman import ROUNDING, Bellman
from headstart.dynamic_programming.chains import EPSILON, Chain
from headstart.dynamic_programming.interrupts import InterruptCheck
from headstart.jit.compiling import Part, index, kernel
from headstart.problems.problem import NO_ACTION

_MOST_ROUNDS = 20
_SWEEPS_TO_HALVE = 6  # a table that takes more sweeps than this to halve an error does not mix well
_SHRINK = 0.1  # how much nearer to its values each round brings a policy that is still changing


class ModifiedPolicyIteration(Part):
    bellman: Bellman
    policy: Ints
    values: Floats
    chain: Chain  # each state has room for its longest action
    before: Floats  # the values at the last round of choices
    upper_bound: Floats  # the most that any action not chosen can be worth

    def make_room(self) -> None:
        transitions = self.bellman.transitions
        for state in range(len(self.policy)):
            longest = 0
            for pair in range(state * transitions.actions, (state + 1) * transitions.actions):
                longest = max(longest, len(transitions.outcomes(pair)))
            self.chain.offsets[state + 1] = self.chain.offsets[state] + longest

    def patch(self, state: int) -> None:
        """Copy the edges of the state's action."""
        transitions, chain, discount = self.bellman.transitions, self.chain, self.bellman.discount
        edge, reward, termination = chain.offsets[state], 0.0, 1.0
        if self.policy[state] != NO_ACTION:
            pair = state * transitions.actions + self.policy[state]
            reward, termination = self.bellman.reward[pair], 1 - discount
            for outcome in transitions.outcomes(pair):
                probability = discount * transitions.probability[outcome]
                if transitions.done[outcome]:
                    termination, probability = termination + probability, 0.0
                chain.successor[edge], chain.probability[edge] = transitions.next_state[outcome], probability
                edge = index(edge + 1)
        for spare in range(edge, chain.offsets[state + 1]):
            chain.successor[spare], chain.probability[spare] = state, 0.0
        chain.reward[state], chain.termination[state] = reward, termination

    def backup(self, state: int) -> float:
        total = self.chain.reward[state]
        for edge in self.chain.edges(state):
            total += self.chain.probability[edge] * self.values[self.chain.successor[edge]]
        return float(total)

    def evaluate(self, shrink: float, accuracy: float, interrupts: InterruptCheck) -> bool:
        """Sweep until the change has shrunk by `shrink`, or meets `accuracy`. False if that is too slow."""
        values, termination, states = self.values, self.chain.termination, len(self.values)
        total_termination, least, most = 0.0, np.inf, 0.0
        for state in range(states):
            total_termination += termination[state]
            least, most = min(least, abs(values[state])), max(most, abs(values[state]))
        enough = max(accuracy * least / 2, 8 * EPSILON * most)
        level, sweeps, due = 0.0, 0, np.inf
        while True:
            total = largest = 0.0
            for state in range(states):
                value = self.backup(state) - level * termination[state]
                total += value - values[state]
                largest = max(largest, abs(value - values[state]))
                values[state] = value
            # Half of the edges lead to values that this sweep has renewed, which doubles its drift.
            level += total / total_termination / 2
            interrupts.count(states + self.chain.offsets[states])
            enough = enough if sweeps else max(enough, shrink * largest)
            if largest <= enough or (sweeps % _SWEEPS_TO_HALVE == 0 and not largest < due):
                break
            due = due if sweeps % _SWEEPS_TO_HALVE else largest / 2
            sweeps += 1
        for state in range(states):
            values[state] += level
        return largest <= enough

    def improve(self, interrupts: InterruptCheck) -> int:
        """Returns the number of actions changed."""
        bellman, values, actions, rise, changes = (
            self.bellman,
            self.values,
            self.bellman.transitions.actions,
            0.0,
            0,
        )
        for state in range(len(values)):
            rise, self.before[state] = max(rise, values[state] - self.before[state]), values[state]
        for state in range(len(values)):
            self.upper_bound[state] += bellman.discount * rise
            bellman.count_work(state, interrupts)
            if self.upper_bound[state] <= values[state]:
                continue
            current = self.policy[state]
            _, values[state] = bellman.greedy(state, values, self.policy, ROUNDING)
            upper_bound = -np.inf
            for action in range(actions):
                value = bellman.q[index(state * actions + action)]
                upper_bound = max(upper_bound, -np.inf if action == self.policy[state] else value)
            self.upper_bound[state] = upper_bound
            if self.policy[state] != current:
                self.patch(state)
                changes += 1
        return changes


def modified_policy_iteration(
    bellman: Bellman, policy: Ints, values: Floats, accuracy: float, interrupts: InterruptCheck
) -> bool:
    """Improve `policy` and `values`. Returns whether they are worth checking."""
    states = len(policy)
    chain = Chain.empty(states, len(bellman.transitions.next_state))
    method = ModifiedPolicyIteration(
        bellman, policy, values, chain, np.zeros(states), np.full(states, np.inf)
    )
    return _iterate(method, accuracy, interrupts)


@kernel
def _iterate(method: ModifiedPolicyIteration, accuracy: float, interrupts: InterruptCheck) -> bool:
    states = len(method.policy)
    method.make_room()
    for state in range(states):
        method.patch(state)
        method.bellman.count_work(state, interrupts)
    changes = states
    for done in range(_MOST_ROUNDS):
        shrink = _SHRINK if changes > states // 10_000 else 0.0
        if not method.evaluate(shrink, accuracy, interrupts):
            return False
        before, changes = changes, method.improve(interrupts)
        if changes == 0 and shrink == 0:
            return True
        if done < 3 and 0.75 * before < changes < 1.5 * before < states / 10:
            return False  # a front that creeps along
    return False
