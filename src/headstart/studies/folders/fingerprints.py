"""The digests by which a study's folder tells whether its inputs have changed.

Their layout is that of the stored manifests, so it names some classes as those did.
"""

from dataclasses import replace
from typing import Any

from headstart.advice.advice import Advice
from headstart.errors import CannotCopyError
from headstart.introspection.copying import copy_of
from headstart.introspection.digests import digest
from headstart.introspection.walking import stored_fields
from headstart.problems.environments.live import LiveDynamics
from headstart.problems.environments.own_tables import layers
from headstart.problems.problem import Problem


def problem_digest(problem: Problem, *, with_sampled_bins: bool = False) -> str:
    """A digest of all that decides a problem's results. Its name and labels do not."""
    dynamics: Any = problem.dynamics
    if isinstance(live := dynamics, LiveDynamics):
        space = live.observations
        with live.in_use():
            try:
                env, pick = copy_of((live.env, space.features.pick))
            except CannotCopyError:  # every run resets the original anyway
                env, pick = live.env, space.features.pick
            env.reset(seed=0)  # where the last episode ended is no input
        coding = space.coding(space.aggregation if with_sampled_bins else space.unsampled)
        dynamics = [
            ["LiveEnvironment"],
            env,
            coding,
            live.actions.coding,
            live.uses_masks,
            *filter(None, [pick]),
        ]
    return digest((dynamics, problem.discount, problem.time_limit), apart_from=_stale(problem, dynamics))


def advice_digest(advice: tuple[Advice, ...], problem: Problem) -> str:
    def of_one(source: Any) -> str:
        log = source.experience and [["Experience"], *stored_fields(source.experience)]
        return digest(replace(source, name="", experience=log), apart_from=_stale(problem, None))

    return digest([of_one(source) for source in advice])


def _stale(problem: Problem, digested: Any) -> list[object]:
    """A function may refer to the environment itself, which is in whatever state its last use left it."""
    live = problem.dynamics
    if not isinstance(live, LiveDynamics) or (digested is not None and digested[1] is live.env):
        return []
    return list(layers(live.env))
