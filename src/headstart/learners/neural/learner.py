"""The neural learner's settings, and what a run of it costs."""

import math
from dataclasses import dataclass
from typing import cast

from headstart.checks import check_number
from headstart.engine.contracts import CompiledAgent
from headstart.guidance.setup import Setup
from headstart.learners.learner import Learner
from headstart.problems.problem import Problem
from headstart.states.raw import RawStates

_STEPS_FOR_EACH_PAIR = 1000  # of a feature and an action
_FEWEST_STEPS, _MOST_STEPS = 8000, 30_000
_SECONDS_FOR_ONE_STEP = 0.5  # a run's cost grows with the square root of its steps


@dataclass(frozen=True)
class NeuralModelBased(Learner):
    """The default learner where states are too many to visit. It has nothing to tune.

    It fits a network to the problem's dynamics, and another to the values that those imply. It takes
    advice of any kind, and starts from the steps of any log. Its policy is the advice until fresh
    episodes have shown a better one.

    Attributes:
        max_loss: As for `ModelBased`.
    """

    max_loss: float | None = None

    def __post_init__(self) -> None:
        if self.max_loss is not None:
            check_number("max_loss", self.max_loss, 0)

    def agent(self, setup: Setup) -> CompiledAgent:
        # JAX takes a second to import, which no other learner should have to wait for.
        from headstart.learners.neural.agent import NeuralAgent
        from headstart.learners.neural.bridge import NeuralBridge
        from headstart.learners.neural.inputs import replay_of
        from headstart.learners.safe_improvement.agent import safe_agent

        problem, states = setup.problem, cast("RawStates", setup.states)
        reads_values = any(source.outline.potential is not None for source in setup.advice)
        agent = NeuralAgent(
            problem, int(setup.seeds[0]), len(setup.advice), reads_values, self.max_loss is not None
        )
        for source in setup.advice:
            if source.experience is not None and len(source.experience):
                agent.fitted.remember(replay_of(source.experience, problem, states.reader, reads_values))
        return safe_agent(NeuralBridge(agent, states).improvable(), setup, problem.discount, self.max_loss)

    @property
    def is_default(self) -> bool:
        return True

    @property
    def runs_python(self) -> bool:
        return True

    def usual_steps(self, problem: Problem) -> int:
        steps = _STEPS_FOR_EACH_PAIR * len(problem.features.each) * problem.n_actions
        return min(max(steps, _FEWEST_STEPS), _MOST_STEPS)

    def usual_seeds(self, problem: Problem) -> int:
        return 3 if self.usual_steps(problem) < _MOST_STEPS else 5

    def usual_seconds(self, steps: int) -> float:
        return _SECONDS_FOR_ONE_STEP * math.sqrt(steps)
