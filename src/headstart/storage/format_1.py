"""Opens runs and agents of format 1, whose arrays had other names."""

from typing import Any

from headstart.advice.advice import Advice
from headstart.advice.dataset import Dataset
from headstart.errors import InputError
from headstart.files.archive import Arrays, within
from headstart.learners.model_based.agent import ModelBased
from headstart.storage.format_1_model_based import converted
from headstart.training.batch import Batch


def advice(stored: list[dict[str, Any]], arrays: Arrays) -> tuple[Advice, ...]:
    sources = []
    for at, others in enumerate(stored):
        log: dict[str, Any] = within(arrays, f"advice{at}_log.")
        fields: dict[str, Any] = others | within(arrays, f"advice{at}.")
        fields |= {"rules": tuple(others["rules"]), "experience": Dataset(**log) if log else None}
        sources.append(Advice(**fields))
    return tuple(sources)


def restore(batch: Batch, arrays: Arrays) -> None:
    """The arrays are in the order of a fresh batch's, and so are the fields of their records."""
    fresh = batch.to_arrays()
    if isinstance(batch.learner, ModelBased):
        agent = converted(within(arrays, "part.1."), within(fresh, "part.1."))
        arrays = {
            name: agent.get(name.removeprefix("part.1."), arrays.get(name, fresh[name])) for name in fresh
        }
    saved = [each for name, each in arrays.items() if name.startswith(("part.", "live"))]
    if len(saved) != len(fresh):
        raise InputError("its learner was built differently; it was saved by another version of headstart")
    pairs = zip(fresh.items(), saved, strict=True)
    batch.restore(
        {name: each.astype(rows.dtype) if rows.dtype.names else each for (name, rows), each in pairs}
    )
