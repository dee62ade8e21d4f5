"""Loads saved policies, and the advice in saved runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from headstart.advice import matching, partitions, rules
from headstart.advice.advice import Advice
from headstart.advice.dataset import Dataset
from headstart.advice.expressions import Expression
from headstart.advice.functions import FunctionAdviser, UsersFunction
from headstart.advice.loading import names_python_object
from headstart.advice.neighbours import NearestDecisions
from headstart.errors import InputError
from headstart.files.archive import read_archive
from headstart.policies.feature_policies import AdvicePolicy, VisitedPolicy
from headstart.policies.logged_policies import LoggedNetworkPolicy, LoggedTablePolicy
from headstart.policies.network_policy import NetworkPolicy
from headstart.policies.packing import Unpacker, unpacked_labels
from headstart.policies.policy import Policy, TablePolicy
from headstart.policies.state_columns import StateColumns
from headstart.policies.states import Lookup, StateReader
from headstart.problems.environments.factories import member_named
from headstart.problems.spaces.aggregation import Aggregation
from headstart.problems.spaces.coding import Binned, Whole
from headstart.problems.spaces.features import Feature, Features
from headstart.problems.spaces.layout import Layout

STORED_CLASSES = (
    *(TablePolicy, AdvicePolicy, VisitedPolicy, NetworkPolicy),
    *(LoggedTablePolicy, LoggedNetworkPolicy, StateColumns),
    *(StateReader, Features, Feature, Layout, Aggregation, Binned, Whole),
    *(Advice, Dataset, FunctionAdviser, Lookup, NearestDecisions, Expression, rules.RuleAdviser),
    *(rules.PreferenceRules, rules.QRules, rules.FirstMatchRules, matching.Conditions, partitions.Partition),
)
"""Files name these classes and their fields, so to rename one takes a new format."""


def load_policy(path: Path | str, *, advice: Any = None, state: Any = None) -> Policy:
    """Load what `Policy.save` wrote.

    Args:
        advice: The advice function or model that the policy falls back on, or a list of them in their order.
        state: The function that picked the features, if one did.
    """
    with read_archive(path, "policy") as (header, arrays):
        if header["format"] == 1:
            states, actions = (
                unpacked_labels(kind, header[kind], kind, arrays) for kind in ("state", "action")
            )
            return TablePolicy(states, actions, arrays["policy"], arrays.get("q"), header["masks"])
        given = {"advice": list(_advice_functions(advice)), "state": [] if state is None else [_named(state)]}
        for role, functions in given.items():
            names = [name for each, name in header["functions"] if each == role]
            if names and len(functions) != len(names):
                raise InputError(
                    f"it needs the {role} function {' and '.join(names)}, which no file can hold; "
                    f"give it again, as in load_policy(path, {role}=...)"
                )
        unpacker = Unpacker(arrays, STORED_CLASSES, lambda role: given[role].pop(0))
        policy: Policy = unpacker.unpack(header["policy"])
        return policy


def _advice_functions(advice: Any) -> Iterable[UsersFunction]:
    """The sources that are code. The file holds the others."""
    for source in map(_named, advice if isinstance(advice, list | tuple) else [advice]):
        if isinstance(source, Advice) and isinstance(source.adviser, FunctionAdviser):
            yield source.adviser.function
        elif callable(source) or hasattr(source, "predict"):
            yield UsersFunction.of(source, None)
        elif hasattr(source, "to_policy"):
            yield UsersFunction.of(source.to_policy(), None)


def _named(given: Any) -> Any:
    return member_named(given) if isinstance(given, str) and names_python_object(given) else given
