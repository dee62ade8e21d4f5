"""A model of a log's dynamics, and the best values in it, by the neural learner's method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from headstart.approximation.action_values import ActionValues
from headstart.approximation.encoding import FeatureKind
from headstart.approximation.replay import ReplayBuffer
from headstart.arrays import Floats
from headstart.offline.folds import NetworkFold, updates_for
from headstart.policies.logged_policies import supported

if TYPE_CHECKING:
    from headstart.approximation.model import Model

_UPDATES_FOR_AN_ITERATION = 7  # of the model, for each of the values'


class Plan(NamedTuple):
    """A step costs `penalty` if it leads outside the `familiar` range of some encoded column."""

    data: ReplayBuffer
    model: "Model"
    values: ActionValues
    familiar: Floats
    penalty: float


def plan_on(fold: NetworkFold) -> Plan:
    """From the fold's training rows. An action that the behaviour all but never takes is not legal there."""
    log, rows = fold.log, fold.training[fold.log.is_complete[fold.training]]
    masks = (
        supported(fold.behaviour(each), fold.least_chance) for each in (log.state[rows], log.reached(rows))
    )
    return plan_from(log.replay(rows, *masks), log.columns.input_kinds, log.discount, fold.random(0))


def plan_from(
    data: ReplayBuffer,
    features: Sequence[FeatureKind],
    discount: float,
    random: np.random.Generator,
    earlier: "tuple[Model, ActionValues] | None" = None,
) -> Plan:
    """With `earlier` work, the data are an explorer's, who has been to their edges already."""
    from headstart.approximation.agent import CAUTION
    from headstart.approximation.effects import with_effects
    from headstart.approximation.model_fitting import fit_model
    from headstart.approximation.rollouts import BEYOND
    from headstart.approximation.value_fitting import familiar_range, fit_values

    model, values = earlier or (None, None)
    keeps_to_data = not earlier  # no step will correct a log's model, as MOPO has it (Yu and others 2020)
    updates = updates_for(len(data))
    model = with_effects(fit_model(data, features, random, updates, model), data)
    iterations = updates // _UPDATES_FOR_AN_ITERATION + 1
    values = fit_values(
        data, model, discount, random, iterations, values, caution=CAUTION, keeps_to_data=keeps_to_data
    )
    familiar = familiar_range(model.encoding.encode(data.x), model, keeps_to_data)
    return Plan(data, model, values, familiar, BEYOND * CAUTION * float(values.units.reward))
