"""Agents that keep a row for each state, and so can be asked about any state at any time."""

from typing import Self

from headstart.engine.contracts import CompiledAgent, Transition
from headstart.engine.prng import PRNGKey

NO_GREEDY_ACTION = 2**32 - 1


class TabularAgent(CompiledAgent):
    def update_policy(self) -> None:
        """Get ready for `policy` and `q_value`. This must not change later learning."""

    def policy(self, state: int, key: PRNGKey) -> int:
        """The best action as far as the agent knows, in a state that has a legal one."""
        raise NotImplementedError

    def q_value(self, state: int, action: int) -> float:
        """The action's estimated value, in the problem's own rewards."""
        raise NotImplementedError

    def greedy_action(self, state: int) -> int:
        """The one action of the highest Q-value; `NO_GREEDY_ACTION` if several tie, or it takes a search."""
        return NO_GREEDY_ACTION

    def step_size_at(self, state: int, action: int) -> float:
        """How far the next transition with this action will move its Q-value towards what it shows."""
        return 1.0


class Wrapper(TabularAgent):
    """An agent that passes everything on to another. Subclasses change what they need to."""

    inner: TabularAgent

    def begin(self, state: int) -> None:
        self.inner.begin(state)

    def notice_legal_actions(self, state: int) -> None:
        self.inner.notice_legal_actions(state)

    def act(self, state: int, key: PRNGKey) -> int:
        return self.inner.act(state, key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        self.inner.learn(transition, key)

    def update_policy(self) -> None:
        self.inner.update_policy()

    def policy(self, state: int, key: PRNGKey) -> int:
        return self.inner.policy(state, key)

    def q_value(self, state: int, action: int) -> float:
        return self.inner.q_value(state, action)

    def greedy_action(self, state: int) -> int:
        return self.inner.greedy_action(state)

    def step_size_at(self, state: int, action: int) -> float:
        return self.inner.step_size_at(state, action)

    def has_room(self) -> bool:
        return self.inner.has_room()

    def grown(self) -> Self:
        return self._replace(inner=self.inner.grown())
