"""The class that users subclass to write a simulator, and the problem that it makes."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from numbers import Integral, Real
from typing import Any, Literal, cast

import numpy as np

from headstart.arrays import Flags, Keys
from headstart.checks import MAX_PAIRS, MAX_REWARD, MAX_STATES, check_size
from headstart.engine.contracts import Environment
from headstart.engine.prng import PRNGKey
from headstart.errors import InputError, at_place
from headstart.introspection.digests import structure_digest
from headstart.jit.batching import memo
from headstart.jit.callbacks import Callback, Reply
from headstart.jit.compiling import Part
from headstart.jit.users_code import COMPILE_ERRORS, cause_of, checked_subclass
from headstart.problems.dynamics import Dynamics
from headstart.problems.problem import Problem
from headstart.problems.simulators.draws import Draws
from headstart.problems.simulators.environment import (
    START,
    SimulatorEnvironment,
    compiled_coding,
    try_reset,
    try_step,
    write_legal,
)
from headstart.problems.spaces.coding import CodedLabels, Coding, Whole
from headstart.problems.spaces.layout import Layout
from headstart.problems.spaces.reading import checked_names

_MOST_FEATURES = 32  # each is a level of nesting in the compiled code
_TRIAL_STEPS = 30
_PAIRS_AT_ONCE = 1_000_000


class Simulator(Part):
    """Subclass this, and give an instance to `load_problem`. Numba compiles `reset`, `step` and `is_legal`.

    Settings are fields, declared as in a dataclass. They never change: all that does is in the state.

    `states` and `actions` each return a count, a `range`, or a list of names, which the compiled
    methods see as 0, 1, 2 and so on. A dict of these by feature gives a tuple with a number for each.
    """

    def states(self) -> Any:
        raise NotImplementedError

    def actions(self) -> Any:
        raise NotImplementedError

    def reset(self, random: Draws) -> Any:
        """The first state of an episode."""
        raise NotImplementedError

    def step(self, state: Any, action: Any, random: Draws) -> tuple[Any, float, bool]:
        """The next state, the reward, and whether the episode has ended."""
        raise NotImplementedError

    def is_legal(self, state: Any, action: Any) -> bool:
        """Whether the action may be taken. A state in which none may ends the episode."""
        return True


def codings_of(simulator: Simulator) -> tuple[Coding, Coding]:
    """Of its states, and of its actions."""
    for method in "states", "actions", "reset", "step":
        if getattr(type(simulator), method) is getattr(Simulator, method):
            raise InputError(f"{name_of(simulator)} needs a method `{method}`")
    return _coding("observation", "state", simulator.states), _coding("action", "action", simulator.actions)


def can_be_listed(simulator: Simulator) -> bool:
    states, actions = codings_of(simulator)
    return states.count <= MAX_STATES and states.count * actions.count <= MAX_PAIRS


def problem_from_simulator(simulator: Simulator) -> Problem:
    """Compile a simulator whose states can be listed, and try it out."""
    states, actions = codings_of(simulator)
    check_size(states.count, actions.count)
    dynamics = Simulated(simulator, states, actions)
    return Problem(name_of(simulator), CodedLabels("state", states), CodedLabels("action", actions), dynamics)


class Simulated(Dynamics):
    def __init__(self, simulator: Simulator, states: Coding, actions: Coding) -> None:
        self._simulator, self._states, self._actions = simulator, states, actions
        self._name = name_of(simulator)
        self._legal = np.ones((states.count, actions.count), np.bool_)
        self._has_action = np.ones(states.count, np.bool_)
        if type(simulator).is_legal is not Simulator.is_legal:
            self._find_legal_actions()
        self._try_out()

    @property
    def legal(self) -> Flags:
        return self._legal

    def environment(self, keys: Keys) -> tuple[Environment, Flags]:
        return self._environment(len(keys)), self._legal

    def users_objects(self) -> tuple[object, ...]:
        return (self._simulator,)

    def in_use(self) -> AbstractContextManager[object]:
        if structure_digest(type(self._simulator)) != self._code:
            raise InputError(f"a global that {self._name} reads has changed; call load_problem again")
        return nullcontext()

    @functools.cached_property
    def _code(self) -> str:
        """A digest of the class and its globals, as they were when it was compiled."""
        return structure_digest(type(self._simulator))

    def _environment(self, runs: int) -> SimulatorEnvironment:
        failed = np.zeros(1, np.uint64)

        def complain(pair: int) -> Reply:
            self._repeat(self._environment(1), pair, failed[0])
            raise self._not_repeatable()

        codings = compiled_coding(self._states), compiled_coding(self._actions)
        draws = Draws(memo(runs, key=np.uint64(0), taken=0))
        kind: Any = type(self._simulator)
        simulator = _compilable_class(kind, self._code)(*map(_numeric, cast("Any", self._simulator)))
        return SimulatorEnvironment(simulator, *codings, draws, self._has_action, failed, Callback(complain))

    def _find_legal_actions(self) -> None:
        environment, rows = self._environment(1), max(1, _PAIRS_AT_ONCE // self._actions.count)
        for first in range(0, self._states.count, rows):
            with self._compiling("is_legal"):
                write_legal(environment, first, self._legal[first : first + rows])
        self._has_action[:] = self._legal.any(axis=1)

    def _try_out(self) -> None:
        """Take some steps twice each, so that most faults show before any long work."""
        environment, random, pair = self._environment(1), np.random.default_rng(0), START
        for key in random.integers(2**64, size=_TRIAL_STEPS, dtype=np.uint64):
            state, *_, done = outcome = self._repeat(environment, pair, key)
            if self._repeat(environment, pair, key) != outcome:
                raise self._not_repeatable()
            actions = np.flatnonzero(self._legal[state])
            goes_on = len(actions) > 0 and not done
            pair = state * self._actions.count + int(random.choice(actions)) if goes_on else START

    def _repeat(self, environment: SimulatorEnvironment, pair: int, key: PRNGKey) -> tuple[int, float, bool]:
        """One step or reset, with an error that says what is wrong with its result."""
        if pair == START:
            with self._compiling("reset"):
                raw = try_reset(environment, key)
            if not self._has_action[state := self._index(raw, f"{self._name}.reset")]:
                raise InputError(f"{self._name}.reset returned the state {raw}, where no action is legal")
            return state, 0.0, False
        state, action = divmod(pair, self._actions.count)
        with self._compiling("step"):
            returned = try_step(environment, state, action, key)
        call = f"{self._name}.step({self._states.decode(state)}, {self._actions.decode(action)})"
        if not (isinstance(returned, tuple) and len(returned) == 3 and isinstance(returned[2], Integral)):
            raise InputError(f"{call} must return (next state, reward, done), not {returned!r}")
        raw, reward, done = returned
        if not (isinstance(reward, Real) and abs(float(reward)) <= MAX_REWARD):
            raise InputError(f"{call} returned the reward {reward}; it must be finite, at most 1e100")
        return self._index(raw, call), float(reward), bool(done)

    def _index(self, raw: Any, call: str) -> int:
        with at_place(call):
            return self._states.encode(raw)

    def _not_repeatable(self) -> InputError:
        return InputError(
            f"{self._name} must draw from its `random` argument alone, or seeds cannot repeat it"
        )

    @contextmanager
    def _compiling(self, method: str) -> Iterator[None]:
        try:
            yield
        except COMPILE_ERRORS as error:
            raise InputError(
                f"{self._name}.{method} does not compile: {cause_of(error)}\n"
                "Compiled methods can use numbers, tuples, `math`, the simulator's fields and its other "
                "methods. They cannot make lists or arrays, change fields, or call plain Python functions."
            ) from error


def name_of(simulator: Simulator) -> str:
    """The class's name as it was written. Its `__name__` is numbered if it has been defined before."""
    return type(simulator).__qualname__.rpartition(".")[2]


@functools.cache
def _compilable_class(kind: Any, _code: str) -> Any:
    """Globals are compiled in as constants, so each digest of the code gets a class of its own."""
    return checked_subclass(kind)


def _numeric(field: Any) -> Any:
    """A field as compiled code gets it. Arrays are read-only, since all runs share them."""
    if isinstance(field, Real | np.bool_):
        return field
    if isinstance(field, tuple) and len({type(each) for each in field}) == 1 and isinstance(field[0], Real):
        return field
    try:
        array = np.array(field, order="C")
    except ValueError:
        return None
    array.flags.writeable = False
    return array if array.dtype.kind in "biuf" else None


def _coding(kind: Literal["observation", "action"], name: str, declared: Any) -> Coding:
    declared = declared() if callable(declared) else declared
    if not isinstance(declared, Mapping):
        return Coding(kind, Layout(), (_feature(name, declared),))
    if not 1 <= len(declared) <= _MOST_FEATURES:
        raise InputError(f"{name}s must have from 1 to {_MOST_FEATURES} features")
    features = tuple(map(_feature, checked_names(f"{name}s", declared, len(declared)), declared.values()))
    return Coding(
        kind, Layout() if len(features) == 1 else Layout("tuple", parts=(Layout(),) * len(features)), features
    )


def _feature(name: str, values: Any) -> Whole:
    values = range(int(values)) if isinstance(values, Integral) else values
    if isinstance(values, range) and values.step == 1 and values.stop > values.start:
        return Whole(name, values.start, values.stop - values.start)
    if isinstance(values, list | tuple) and values and all(isinstance(each, str) for each in values):
        return Whole(name, 0, len(values), tuple(checked_names(name, values, len(values))))
    raise InputError(f"{name} needs a count, a range in steps of 1, or a list of names, not {values!r}")
