"""An agent that returns its advice until a learnt policy has been shown to be better.

From time to time the learner's policy is frozen as the *challenger*, and tried on fresh episodes. If it
beats the advice, and is not behind the *incumbent*, it becomes the incumbent. That is returned for as
long as it still beats the advice. The learner learns from every step, whoever plays it.
"""

import math

from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey
from headstart.engine.tabular import TabularAgent, Wrapper
from headstart.errors import InputError
from headstart.guidance.setup import Setup
from headstart.learners.safe_improvement.budget import full_budget
from headstart.learners.safe_improvement.contest import new_contest
from headstart.learners.safe_improvement.evidence import EXPLORER, no_evidence
from headstart.learners.safe_improvement.periods import Periods, new_periods

FREE_EXPLORING = 20_000  # steps at least, before exploring starts to fade


class Improvable(TabularAgent):
    """What `SafeAgent` asks of the learner in it. Its `act` explores; it is called only for such steps."""

    def is_advised(self, state: int) -> bool:
        """Whether the advice says anything about the actions of this state."""
        raise NotImplementedError

    def action_of(self, policy: int, state: int, key: PRNGKey) -> int:
        """The action of `ADVICE`, `INCUMBENT` or `CHALLENGER`. The learner fills in for silent advice."""
        raise NotImplementedError

    def freeze_challenger(self, rival: int, key: PRNGKey) -> bool:
        """Make the present policy the challenger. It may return False if that is the same as the `rival`."""
        raise NotImplementedError

    def worst_simulated_trial(self) -> float:
        """The least of many returns of the challenger in a model that generalises, or −∞ without one."""
        return -math.inf

    def promote_challenger(self) -> None:
        """Make the challenger the incumbent."""
        raise NotImplementedError

    def wants_to_explore(self) -> bool:
        """If not, the returned policy plays the next period, or the rest of one after its trial."""
        return True

    def value_range(self) -> tuple[float, float]:
        """The values of the worst and the best state known, less that of a usual one."""
        return 0.0, 0.0

    def is_like_a_start(self, state: int) -> bool:
        """Whether a trial may begin here in mid-episode. This is asked only without a time limit."""
        return True


class SafeAgent(Wrapper):
    inner: Improvable
    periods: Periods

    def returned_policy(self) -> int:
        """`ADVICE` or `INCUMBENT`."""
        return self.periods.contest.returned_policy()

    def policy(self, state: int, key: PRNGKey) -> int:
        status = self.periods.contest.status
        if not status.is_trusted and (status.has_incumbent or self.inner.is_advised(state)):
            return self.inner.action_of(self.returned_policy(), state, key)
        return self.inner.policy(state, key)

    def begin(self, state: int) -> None:
        self.inner.begin(state)
        self.periods.period.is_over, self.periods.period.episode_steps = True, 0

    def act(self, state: int, key: PRNGKey) -> int:
        inner, periods, contest = self.inner, self.periods, self.periods.contest
        if not contest.status.is_advised:
            contest.status.is_advised = inner.is_advised(state)
        if periods.period.is_over or (periods.may_restart() and inner.is_like_a_start(state)):
            periods.end()
            if contest.wants_a_challenger(periods.budget.is_limited()):
                is_new = inner.freeze_challenger(contest.returned_policy(), key)
                contest.enter(is_new, inner.worst_simulated_trial() if is_new else -math.inf)
            periods.begin(inner.wants_to_explore())
        player = periods.player()
        action = inner.act(state, key) if player == EXPLORER else inner.action_of(player, state, key)
        periods.period.action = action
        return action

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        inner, contest = self.inner, self.periods.contest
        inner.learn(transition, key)
        contest.evidence.observe(transition, inner.value_range())
        if self.periods.record(transition, inner.wants_to_explore()) and contest.judge_challenger():
            inner.promote_challenger()
        contest.judge_incumbent()


def safe_agent(inner: Improvable, setup: Setup, discount: float, max_loss: float | None) -> SafeAgent:
    """Wrap a batch of learners, whose policies are to be compared at this `discount`."""
    if max_loss is not None and not setup.has_advice_on_actions:
        raise InputError("max_loss needs advice on which actions to take, to measure the loss against")
    runs, time_limit = setup.runs, setup.problem.time_limit
    contest = new_contest(runs, no_evidence(runs, discount, time_limit or math.inf))
    return SafeAgent(inner, new_periods(runs, contest, full_budget(runs, max_loss), time_limit))
