"""The two roles in the training loop: a world, and an agent that acts in it."""

from typing import NamedTuple, Self

from headstart.engine.compiling import Part
from headstart.engine.luck import Luck

NO_LEADER = 2**32 - 1


class Step(NamedTuple):
    """One step of experience. A `truncated` episode was cut short, so its next state keeps its value."""

    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


class World(Part):
    """A problem's dynamics, as the loop sees them."""

    def reset(self, luck: Luck) -> int:
        """Start an episode, and return its first state."""
        raise NotImplementedError

    def step(self, state: int, action: int, luck: Luck) -> tuple[int, float, bool, bool]:
        """Return the next state, the reward, and whether the episode terminated or was truncated."""
        raise NotImplementedError

    def changed_legal_actions(self) -> bool:
        """Whether the latest reset or step changed which actions are legal in the state it led to."""
        return False

    def score(self, reward: float) -> float:
        """What a reward adds to the score that reports show."""
        return reward


class Agent(Part):
    """A learner at work. It never chooses an action that is not legal."""

    def begin(self, state: int) -> None:
        """An episode starts in `state`."""

    def notice_legal_actions(self, state: int) -> None:
        """The legal actions of `state` have changed."""

    def act(self, state: int, luck: Luck) -> int:
        """The action to take now, exploration included."""
        raise NotImplementedError

    def learn(self, step: Step, luck: Luck) -> None:
        """Take in a step, whose action need not be the one that `act` chose."""

    def review(self) -> None:
        """Get ready for `recommend` and `estimate`. This must not change later learning."""

    def recommend(self, state: int, luck: Luck) -> int:
        """The best action as far as the agent knows, in a state that has a legal one."""
        raise NotImplementedError

    def estimate(self, state: int, action: int) -> float:
        """The action's estimated value, in the problem's own rewards."""
        raise NotImplementedError

    def leader(self, state: int) -> int:
        """The one action of the highest `estimate`; `NO_LEADER` if several tie, or it takes a search."""
        return NO_LEADER

    def step_size_at(self, state: int, action: int) -> float:
        """How far the next step with this action will move its estimate towards what it shows."""
        return 1.0

    def has_room(self) -> bool:
        """Whether the agent's arrays can take one more step. If not, the loop pauses for `grown`."""
        return True

    def grown(self) -> Self:
        """The same batch of agents with larger arrays. This runs in Python."""
        return self


class Wrapper(Agent):
    """An agent that passes everything on to another. Subclasses change what they need to."""

    inner: Agent

    def begin(self, state: int) -> None:
        self.inner.begin(state)

    def notice_legal_actions(self, state: int) -> None:
        self.inner.notice_legal_actions(state)

    def act(self, state: int, luck: Luck) -> int:
        return self.inner.act(state, luck)

    def learn(self, step: Step, luck: Luck) -> None:
        self.inner.learn(step, luck)

    def review(self) -> None:
        self.inner.review()

    def recommend(self, state: int, luck: Luck) -> int:
        return self.inner.recommend(state, luck)

    def estimate(self, state: int, action: int) -> float:
        return self.inner.estimate(state, action)

    def leader(self, state: int) -> int:
        return self.inner.leader(state)

    def step_size_at(self, state: int, action: int) -> float:
        return self.inner.step_size_at(state, action)

    def has_room(self) -> bool:
        return self.inner.has_room()

    def grown(self) -> Self:
        return self._replace(inner=self.inner.grown())
