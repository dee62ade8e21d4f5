"""A run's checkpoints as arrays, and the way back."""

import json
from collections.abc import Callable

import numpy as np

from headstart.arrays import Floats
from headstart.files.archive import Arrays, prefixed, within
from headstart.policies.feature_policies import FunctionPolicy
from headstart.policies.loading import STORED_CLASSES
from headstart.policies.packing import Packer, Unpacker
from headstart.training.batch import Batch, History


def packed_history(batch: Batch, history: History, values: Callable[[], Floats]) -> Arrays:
    """A policy that is the user's code cannot be kept, so what it is worth stands in for it."""
    arrays = dict(vars(history))
    if history.policies.dtype == object:
        policies = history.policies[0].tolist()
        if any(isinstance(policy, FunctionPolicy) for policy in policies):
            policies = values()[0].tolist()
        own: Arrays = {}
        arrays["policies"] = np.array(json.dumps(Packer(own, _readers(batch)).pack(policies)))
        arrays |= prefixed(own, "policies.")
    return prefixed(arrays, "history.")


def unpacked_history(batch: Batch, saved: Arrays) -> History:
    arrays = within(saved, "history.")
    if (policies := arrays["policies"]).dtype.kind == "U":
        unpacker = Unpacker(within(arrays, "policies."), STORED_CLASSES, str, _readers(batch))
        earlier = unpacker.unpack(json.loads(str(policies)))[:-1]
        policies = np.array([[*earlier, *batch.policies()]], object)
    return History(arrays["steps"], arrays["episodes"], arrays["score"], policies)


def _readers(batch: Batch) -> list[object]:
    """The batch has its own, with any functions that it needs."""
    return [getattr(batch.states, "reader", None)]
