"""What the training loop asks of an environment and of an agent. A *state* here is a whole number."""

from typing import NamedTuple, Self

from headstart.engine.prng import PRNGKey
from headstart.jit.compiling import Part


class Transition(NamedTuple):
    """One step of experience. A `truncated` episode was cut short, so its next state keeps its value."""

    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


class Environment(Part):
    """A problem's dynamics, as the loop sees them."""

    def reset(self, key: PRNGKey) -> int:
        """Start an episode, and return its first state."""
        raise NotImplementedError

    def step(self, state: int, action: int, key: PRNGKey) -> tuple[int, float, bool, bool]:
        """Return the next state, the reward, and whether the episode terminated or was truncated."""
        raise NotImplementedError

    def changed_legal_actions(self) -> bool:
        """Whether the latest reset or step changed which actions are legal in the state it led to."""
        return False

    def score(self, reward: float) -> float:
        """What a reward adds to the score that reports show."""
        return reward


class CompiledAgent(Part):
    """Acts and learns. It never chooses an action that is not legal."""

    def begin(self, state: int) -> None:
        """An episode starts in `state`."""

    def notice_legal_actions(self, state: int) -> None:
        """The legal actions of `state` have changed."""

    def act(self, state: int, key: PRNGKey) -> int:
        """The action to take now, exploration included."""
        raise NotImplementedError

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        """Take in a transition, whose action need not be the one that `act` chose."""

    def has_room(self) -> bool:
        """Whether the agent's arrays can take one more step. If not, the loop pauses for `grown`."""
        return True

    def grown(self) -> Self:
        """The same batch of agents with larger arrays. This runs in Python."""
        return self
