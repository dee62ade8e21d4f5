"""The default learner: it learns a model, explores on purpose, and weighs advice by the evidence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from headstart.advice.dataset import Dataset
from headstart.arrays import Floats, Record
from headstart.checks import check_number
from headstart.engine.contracts import Transition
from headstart.engine.prng import PRNGKey, below, fold_in
from headstart.engine.tabular import TabularAgent
from headstart.guidance.setup import Setup
from headstart.jit.batching import map_per_run, memo, one_run, per_run, rows_of
from headstart.jit.compiling import index, kernel
from headstart.learners.learner import Learner
from headstart.learners.model_based.advice_prior import advice_prior
from headstart.learners.model_based.convergence import FEWEST_ROUNDS, converge
from headstart.learners.model_based.model import CountModel, empty_model, extended
from headstart.learners.model_based.optimism import Optimism, fresh_optimism
from headstart.learners.model_based.values import Values, initial_values
from headstart.learners.safe_improvement.agent import FREE_EXPLORING, Improvable, safe_agent
from headstart.learners.safe_improvement.evidence import CHALLENGER, INCUMBENT
from headstart.problems.problem import Problem

# Planning for each step, in pairs and outcomes visited. It tapers off as steps come to change less.
_ITERATION_WORK, _SWEEP_WORK, _TAPER = 130, 2100, 0.3
_CACHED_SIZE, _UNCACHED_COST = 30_000, 7.0  # a visit costs more once the model outgrows the CPU's caches
_EXPLORED_VISITS = 200  # for each pair tried, before exploring starts to fade
_LOGGED_STEPS_AT_ONCE = 200_000

_MARKS, _MARK_RATIO = 160, 1.2  # trust is noted each time the steps have grown by this much


class ModelAgent(Improvable):
    model: CountModel
    values: Values
    optimism: Optimism
    converged: Values  # a copy that `update_policy` takes to convergence, so that looking changes nothing
    frozen: NDArray[np.uint16]  # by visited state and policy: 1 + its action, or 0 to follow the advice
    trust_marks: Floats  # marks x (the step, then each source's trust)
    clock: Record

    def begin(self, state: int) -> None:
        self.model.visited_states[self._visited(state)].starts += 1

    def notice_legal_actions(self, state: int) -> None:
        visited = self.model.visited_index[state]
        if visited:
            self.values.advice_prior.set_priors(self.model, index(state), self.values.estimates[visited])
            self.clock.converged = -1

    def act(self, state: int, key: PRNGKey) -> int:
        visited = self._visited(state)
        self.clock.explored += 1
        self.values.back_up(self.model, visited)
        return self.optimism.choose(self.model, self.values, visited, key)

    def learn(self, transition: Transition, key: PRNGKey) -> None:
        model, clock = self.model, self.clock
        self.remember(transition)
        visited = index(model.visited_index[transition.state])
        self.values.advice_prior.update_potentials(model, transition, self.values.estimates[visited])
        self.values.back_up(model, visited)
        self.optimism.back_up(model, self.values, visited)

        size = model.size()
        price = size * min(max(size / _CACHED_SIZE, 1.0), _UNCACHED_COST) + _TAPER * clock.steps
        clock.steps += 1
        clock.iteration_credit += _ITERATION_WORK
        clock.sweep_credit += _SWEEP_WORK
        if clock.iteration_credit >= price or clock.steps == 1:
            clock.iteration_credit = 0
            self.values.iterate(model)
            self.optimism.update_v_max(model, self.values)
            self._note_trust()
        if clock.sweep_credit >= price:
            clock.sweep_credit = 0
            self.optimism.sweep(model, self.values)

    def remember(self, transition: Transition) -> None:
        """Add a step to the model, without any planning."""
        model, values, visited = self.model, self.values, self._visited(transition.state)
        if not model.totals.steps and not transition.terminated and model.discount < 0.999:
            # Starting from this level makes learning indifferent to a shift of all rewards.
            values.v[visited] = values.summary.typical = transition.reward / (1 - model.discount)
        if not transition.terminated and not model.visited_index[transition.next_state]:
            self._meet(transition.next_state, values.v[visited])
        model.record(transition)
        self.optimism.meet(model, visited)

    def _visited(self, state: int) -> int:
        if not self.model.visited_index[state]:
            self._meet(state, self.values.summary.typical)
        return index(self.model.visited_index[state])

    def _meet(self, state: int, value: float) -> None:
        visited = self.model.add_state(state)
        self.values.meet(self.model, visited, value)
        self.optimism.meet(self.model, visited)
        self.clock.converged = -1

    def _note_trust(self) -> None:
        clock, sources = self.clock, self.values.advice_prior.sources
        if clock.marks < len(self.trust_marks) and clock.steps >= clock.next_mark:
            self.trust_marks[clock.marks, 0] = clock.steps
            for source in range(len(sources)):
                self.trust_marks[clock.marks, 1 + source] = sources[source].trust
            clock.marks, clock.next_mark = clock.marks + 1, clock.steps * _MARK_RATIO

    def update_policy(self) -> None:
        if self.clock.converged == self.model.totals.steps:
            return
        self.clock.converged = self.model.totals.steps
        self.converged.copy_from(self.values, self.model.totals.visited_states)
        converge(self.converged, self.model)

    def policy(self, state: int, key: PRNGKey) -> int:
        visited = self.model.visited_index[state]
        if self.model.visited_states[visited].visits:
            return index(self.converged.states[visited].greedy)
        return self._advised_action(state, key)

    def is_advised(self, state: int) -> bool:
        return self.values.advice_prior.pool(self.model, state) > 0

    def action_of(self, policy: int, state: int, key: PRNGKey) -> int:
        frozen = self.frozen[self.model.visited_index[state], policy]
        if frozen and self.model.legal[state, frozen - 1]:
            return index(frozen - 1)
        return self._advised_action(state, key)

    def _advised_action(self, state: int, key: PRNGKey) -> int:
        """Of the actions that the advice favours most, the one of the highest Q and then prior odds."""
        estimates = self.values.estimates[self.model.visited_index[state]]
        advice = self.values.advice_prior
        largest, legal, best = advice.pool(self.model, state), self.model.legal[state], (-np.inf, 0.0)
        for action in range(len(estimates)):
            merit = estimates[action].q, estimates[action].prior
            advice.shares[action] = legal[action] and advice.shares[action] == largest
            best = merit if advice.shares[action] and merit > best else best
        while True:
            action, key = below(key, len(estimates)), fold_in(key, 1)
            is_best = advice.shares[action] and (estimates[action].q, estimates[action].prior) == best
            if is_best or best[0] == -np.inf:
                return action

    def freeze_challenger(self, rival: int, key: PRNGKey) -> bool:
        differs = False
        for visited in range(1, self.model.totals.visited_states):
            here, greedy = self.model.visited_states[visited], self.values.states[visited].greedy
            if here.visits:
                self.frozen[visited, CHALLENGER] = greedy + 1
                differs = differs or greedy != self.action_of(rival, here.state, key)
        return differs

    def promote_challenger(self) -> None:
        for actions in self.frozen:
            actions[INCUMBENT] = actions[CHALLENGER]

    def wants_to_explore(self) -> bool:
        """The steps spent exploring grow, in the end, with the square root of all steps."""
        fades_at = max(_EXPLORED_VISITS * self.model.totals.tried, FREE_EXPLORING)
        return bool(self.clock.explored**2 <= fades_at * self.clock.steps)

    def value_range(self) -> tuple[float, float]:
        summary = self.values.summary
        return summary.lowest - summary.typical, summary.highest - summary.typical

    def is_like_a_start(self, state: int) -> bool:
        return bool(self.model.visited_states[self.model.visited_index[state]].starts)

    def q_value(self, state: int, action: int) -> float:
        if self.clock.converged == self.model.totals.steps:
            return self.converged.q_value(self.model, state, action)
        return self.values.q_value(self.model, state, action)

    def has_room(self) -> bool:
        return self.model.has_room()

    def grown(self) -> Self:
        model = self.model.grown()
        visited_states = rows_of(model.visited_states).shape[1]
        return self._replace(
            model=model,
            values=self.values.grown(visited_states),
            optimism=self.optimism.grown(visited_states),
            converged=self.converged.grown(visited_states),
            frozen=extended(self.frozen, visited_states),
        )


@dataclass(frozen=True)
class ModelBased(Learner):
    """The default learner. It has nothing to tune, and gains from advice that it finds to be good.

    It takes any number of sources, of any kind, and starts from the steps of any log among them.
    `audit` tells where the advice turned out to be wrong. Its policy is the advice until fresh episodes
    have shown a better one.

    Attributes:
        max_loss: What exploring may cost, as a share of the total reward that the advice would have
            earned. For learning on the job; it slows learning down.
    """

    max_loss: float | None = None

    def __post_init__(self) -> None:
        if self.max_loss is not None:
            check_number("max_loss", self.max_loss, 0)

    @property
    def is_default(self) -> bool:
        return True

    def agent(self, setup: Setup) -> TabularAgent:
        first = replace(setup, seeds=setup.seeds[:1])  # all runs start alike, so logs are read once
        model, prior = empty_model(first, planning_discount(setup.problem)), advice_prior(first)
        agent = ModelAgent(
            model=model,
            values=initial_values(model, prior),
            optimism=fresh_optimism(model),
            converged=initial_values(model, prior),
            frozen=per_run(np.zeros((*rows_of(model.visited_states).shape, 3), np.uint16)),
            trust_marks=per_run(np.zeros((1, _MARKS, 1 + len(setup.advice)))),
            clock=memo(
                1,
                steps=0,
                explored=0.0,
                iteration_credit=0,
                sweep_credit=0,
                converged=-1,
                marks=0,
                next_mark=0.0,
            ),
        )
        # The copy gives the two values an advice prior each.
        agent = map_per_run(agent, lambda _, rows: rows.copy())
        for source in setup.advice:
            if log := setup.states.experience(source):
                agent = _with_experience(agent, log)
        agent = map_per_run(agent, lambda _, rows: np.repeat(rows, setup.runs, axis=0))
        return safe_agent(agent, setup, setup.problem.discount, self.max_loss)


def planning_discount(problem: Problem) -> float:
    """Just under 1 in place of 1, so that values stay finite and a policy that dawdles loses."""
    return problem.discount if problem.discount < 1 else 1 - 1 / max(5 * problem.episode_limit, 1000)


def _with_experience(agent: ModelAgent, log: Dataset) -> ModelAgent:
    columns = (
        *(np.ascontiguousarray(each, np.int64) for each in (log.state, log.action, log.next_state)),
        np.ascontiguousarray(log.reward, np.float64),
        *(np.ascontiguousarray(each, np.bool_) for each in (log.terminated, log.starts_episode)),
    )
    row = 0
    while row < len(log):
        until = min(row + _LOGGED_STEPS_AT_ONCE, len(log))
        row = _remember_rows(agent, columns, row, until)
        if row < until:
            agent = agent.grown()
    _plan_after_log(agent)
    return agent


@kernel
def _remember_rows(agents: ModelAgent, log: tuple[NDArray[Any], ...], row: int, until: int) -> int:
    """Returns the first row that there was no room for."""
    agent, (states, actions, next_states, rewards, terminated, starts) = one_run(agents, 0), log
    while row < until and agent.has_room():
        state, next_state = index(states[row]), index(next_states[row])
        if starts[row]:
            agent.begin(state)
        agent.remember(
            Transition(state, index(actions[row]), rewards[row], next_state, terminated[row], False)
        )
        row += 1
    return row


@kernel
def _plan_after_log(agents: ModelAgent) -> None:
    """Catch up on the planning that `remember` left out."""
    agent = one_run(agents, 0)
    if agent.model.totals.steps:
        converge(agent.values, agent.model)
        agent.optimism.update_v_max(agent.model, agent.values)
        for visited in range(1, agent.model.totals.visited_states):
            agent.optimism.upper_bounds[visited] = agent.values.v[visited]
        for _ in range(FEWEST_ROUNDS):
            agent.optimism.sweep(agent.model, agent.values)
