"""Runs of one learner that differ only in their seeds, stepped by one call of the loop."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from headstart.advice.advice import Advice
from headstart.arrays import Flags, Floats, Ints, Keys, Records
from headstart.checks import check_seed
from headstart.engine.contracts import CompiledAgent
from headstart.engine.loop import FOREVER, Pacer, new_cursors
from headstart.engine.prng import fold_in, run_keys
from headstart.engine.tabular import TabularAgent
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.guidance.setup import Setup
from headstart.jit.batching import one_run, overlaid, per_run, per_run_arrays, shared_fields
from headstart.jit.compiling import index, kernel, specialised
from headstart.learners.learner import Learner
from headstart.policies.policy import Policy
from headstart.problems.problem import NO_ACTION, Problem
from headstart.progress import Advance
from headstart.states.listed import States
from headstart.training.budget import Budget

Policies = NDArray[Any]
"""An action for each state along the last axis; or, without that axis, `Policy` objects."""

_MAX_HISTORY_BYTES = 8 * 2**30


@dataclass(frozen=True)
class History:
    """A batch at each checkpoint. Every array starts with the axes runs x checkpoints."""

    steps: Ints  # of the environment, so sub-agents' steps count too
    episodes: Ints
    score: Floats  # summed over all learning steps so far
    policies: Policies

    def then(self, later: "History") -> "History":
        """This, and what came after its last checkpoint."""
        joined = {name: [each, getattr(later, name)[:, 1:]] for name, each in vars(self).items()}
        joined["policies"][0] = widened(self.policies, later.policies.shape[2:])
        return History(**{name: np.concatenate(parts, axis=1) for name, parts in joined.items()})


class Batch:
    """A run for each seed. A run's results do not depend on the others, nor on where it is paused.

    This one is for a tabular learner on listed states. `Training.batch` picks the class that fits.
    """

    def __init__(
        self, problem: Problem, learner: Learner, advice: tuple[Advice, ...], seeds: Sequence[int]
    ) -> None:
        if (problem.dynamics.is_live or learner.runs_python) and len(seeds) != 1:
            raise InputError("plain Python serves one run at a time")
        self.problem, self.learner, self.advice = problem, learner, advice
        self.seeds = np.array([check_seed(seed) for seed in seeds], np.uint64)
        self._advice_in_use = advice if learner.uses_advice else ()
        self.states = self._new_states()
        self._build()
        self.cursors: Records = new_cursors(self.setup.keys("steps"), problem.episode_limit)
        self._pacer = Pacer()

    def _new_states(self) -> States:
        return States(self.problem)

    def _build(self) -> None:
        self.environments, legal = self.states.environment(run_keys(self.seeds, "world"))
        self.setup = Setup(self.problem, self._advice_in_use, self.seeds, legal, self.states)
        self.agents: CompiledAgent = self.learner.agent(self.setup)

    def train(self, unit: str, total: int, advance: Advance = lambda _: None) -> None:
        """Take every run to `total` "steps" or "episodes", telling `advance` how many more are done."""
        cost = self.learner.step_cost if unit == "steps" else 1
        steps, episodes = (total // cost, FOREVER) if unit == "steps" else (FOREVER, total)
        self._play(steps, episodes, lambda done: advance(done * cost))

    def _play(self, steps: int, episodes: int, advance: Advance) -> None:
        self.agents = self._pacer.play(
            self.environments, self.agents, self.cursors, steps=steps, episodes=episodes, advance=advance
        )

    def make_room(self, steps: int = 1) -> None:
        """Get ready for steps that are taken outside `train`."""

    def record(self, budget: Budget, advance: Advance = lambda _: None, *, policies: bool = True) -> History:
        """Train through the budget, and keep the counts at each checkpoint, and the `policies` if asked."""
        marks = len(budget.checkpoints)
        keep, kept = self._policy_keeper(marks if policies else 0)
        as_bytes = self.cursors.view(np.uint8)  # bytes copy faster than records
        cursors = np.empty((marks, len(as_bytes)), np.uint8)
        for place, checkpoint in enumerate(budget.checkpoints):
            self.train(budget.unit, checkpoint, advance)
            if policies:
                keep(place)
            cursors[place] = as_bytes
        counts = cursors.view(self.cursors.dtype).T
        return History(counts["steps"] * self.learner.step_cost, counts["episodes"], counts["score"], kept())

    def _policy_keeper(self, marks: int) -> tuple[Callable[[int], object], Callable[[], Policies]]:
        """A function that keeps the policies of a checkpoint, and one that gives them all at the end."""
        shape = marks, self.setup.runs, self.problem.n_states
        if 2 * math.prod(shape) > _MAX_HISTORY_BYTES:
            raise InputError(f"{marks:,} checkpoints of {shape[2]:,} states take over 8 GB; ask for fewer")
        kept, keys, acts = np.empty(shape, np.int16), self.setup.keys("ties"), self._states_with_actions()
        write = specialised(_write_policies, self.agents, keys, acts, kept[0]) if marks else _write_policies
        return lambda place: write(self._tabular, keys, acts, kept[place]), lambda: kept.swapaxes(0, 1)

    def policies(self) -> Policies:
        """Runs x states: the recommended actions. Ties fall at random, but the same way each time."""
        acts = self._states_with_actions()
        policies = np.empty((self.setup.runs, len(acts)), np.int16)
        _write_policies(self._tabular, self.setup.keys("ties"), acts, policies)
        return policies

    def policy_from(self, kept: Any, *, is_latest: bool = False) -> Ints | Policy:
        """One run's entry of `policies`, as users get it."""
        return np.asarray(kept, np.int64)

    def q(self) -> Floats:
        """Runs x states x actions: the estimated values, and −∞ for illegal actions."""
        legal = self.setup.legal[: len(self._states_with_actions())]
        values = np.empty((self.setup.runs, *legal.shape))
        _write_values(self._tabular, legal, values)
        return values

    def listed_q(self) -> Floats | None:
        """The first run's `q`, if that has a row for each of the problem's states."""
        return np.asarray(self.q()[0])

    def _states_with_actions(self) -> Flags:
        return np.asarray(self.setup.legal.any(axis=1))

    @property
    def _tabular(self) -> TabularAgent:
        return cast("TabularAgent", self.agents)

    def to_arrays(self) -> Arrays:
        """All that the runs have changed."""
        arrays = dict(per_run_arrays(self._parts(), "part"))
        for number, driver in enumerate(self._drivers()):
            arrays[f"live{number}.legal"] = driver.interpreter.legal
            arrays[f"live{number}.trail"] = np.array([driver.seed, driver.state, *driver.calls], np.int64)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """As a fresh batch of the same making, take up where `to_arrays` was called."""
        fresh = Batch.to_arrays(self)
        saved = {name for name in arrays if name.startswith(("part.", "live"))}
        if saved != fresh.keys() or not all(_can_be(arrays[name], rows) for name, rows in fresh.items()):
            raise InputError(
                "its learner was built differently; it was saved by another version of headstart"
            )
        by_path = {name.removeprefix("part"): each for name, each in arrays.items()}
        self.environments, self.agents, _ = overlaid(self._parts(), by_path)
        for number, driver in enumerate(self._drivers()):
            driver.interpreter.legal[...] = arrays[f"live{number}.legal"]
            driver.seed, driver.state, *driver.calls = arrays[f"live{number}.trail"].tolist()

    def duplicate(self) -> Self:
        """A batch that goes on from where this one is, and leaves it as it is."""
        twin = type(self)(self.problem, self.learner, self.advice, self.seeds.tolist())
        twin.restore(self.to_arrays())
        return twin

    def rewind_environments(self) -> None:
        """Put each live environment where its run left it. Where that fails, start new episodes."""
        if all([driver.catch_up() for driver in self._drivers()]):  # noqa: C419 (every one must try)
            return
        logging.getLogger("headstart").warning(
            "The environment does not repeat itself from a seed, so learning goes on with a new episode."
        )
        for _, rows in per_run_arrays(self._parts()):
            if rows.dtype == self.cursors.dtype:
                rows["episode_end"] = rows["steps"]

    def _parts(self) -> tuple[Any, ...]:
        return self.environments, self.agents, per_run(self.cursors)

    def _drivers(self) -> list[Any]:
        return list(dict.fromkeys(each for each in shared_fields(self._parts()) if hasattr(each, "catch_up")))


def widened(policies: Policies, states: tuple[int, ...]) -> Policies:
    """With `NO_ACTION` for the states that were met later."""
    missing = [(0, 0)] * (policies.ndim - 1) + [(0, count - policies.shape[-1]) for count in states]
    return np.pad(policies, missing, constant_values=NO_ACTION) if states else policies


def _can_be(saved: NDArray[Any], fresh: NDArray[Any]) -> bool:
    """Arrays may have grown, and change in no other way."""
    same_kind = saved.dtype.descr == fresh.dtype.descr and saved.ndim == fresh.ndim
    return same_kind and all(np.greater_equal(saved.shape, fresh.shape))


@kernel
def _write_policies(agents: TabularAgent, keys: Keys, has_action: Flags, policies: Policies) -> None:
    for run in range(len(policies)):
        agent = one_run(agents, run)
        agent.update_policy()
        for state in range(len(has_action)):
            policies[run, state] = NO_ACTION
            if has_action[state]:
                policies[run, state] = agent.policy(index(state), fold_in(keys[run], state))


@kernel
def _write_values(agents: TabularAgent, legal: Flags, values: Floats) -> None:
    for run in range(len(values)):
        agent = one_run(agents, run)
        agent.update_policy()
        for state, action in np.ndindex(legal.shape):
            is_legal = legal[state, action]
            values[run, state, action] = agent.q_value(index(state), index(action)) if is_legal else -np.inf
