"""A batch of one run as a header and arrays, and the way back.

The problem, the learner, the advice and the seed rebuild all that a run has not changed. Compiled code
trusts the arrays that it is given, so a saved batch is restored only where all of those are the same.
"""

from dataclasses import replace
from typing import Any

from headstart.advice.advice import Advice
from headstart.advice.loading import sources_of
from headstart.errors import InputError
from headstart.files.archive import Arrays
from headstart.learners.catalogue import LearnerSource, as_learner
from headstart.policies.loading import STORED_CLASSES
from headstart.policies.packing import Packer, Unpacker
from headstart.problems.problem import Problem, check_problem
from headstart.storage import format_1
from headstart.storage.identity import data_digest, identity_of, outline_of
from headstart.storage.settings import describe, rebuild_learner
from headstart.training.batch import Batch
from headstart.training.training import Training


def pack(batch: Batch) -> tuple[dict[str, Any], Arrays]:
    """A header and arrays from which `unpack` makes the same batch."""
    arrays, advice_arrays = batch.to_arrays(), Arrays()
    packer, stored = Packer(advice_arrays), None
    if all(type(source) is Advice for source in batch.advice):  # cases may hold functions
        stored = packer.pack(batch.advice)
    is_whole = stored is not None and not packer.functions
    header = {
        "problem": identity_of(batch),
        "learner": None if hasattr(batch.learner, "make") else describe(batch.learner),
        "learner_name": batch.learner.name,
        "seed": int(batch.seeds[0]),
        "advice": stored if is_whole else None,
        "advice_names": [source.name for source in batch.advice],
        "advice_digest": data_digest(batch.advice),
    }
    return header, arrays | (advice_arrays if is_whole else {})


def unpack(
    header: dict[str, Any], arrays: Arrays, problem: Problem, advice: Any, learner: LearnerSource
) -> Batch:
    """The batch that was packed. `advice` and `learner` are needed only if the file lacks them."""
    check_problem(problem)
    _require_same(header["problem"], outline_of(problem))
    if header["learner"] is None and (learner is None or as_learner(learner).name != header["learner_name"]):
        raise InputError(f"its learner is your own {header['learner_name']}; give that again as `learner`")
    chosen = as_learner(learner) if header["learner"] is None else rebuild_learner(header["learner"])
    training = Training(problem, chosen, _advice(header, arrays, problem, advice))
    if header["format"] == 1:
        batch = Batch(problem, chosen, training.advice, [header["seed"]])
        _require_same(header["problem"], identity_of(batch))
        format_1.restore(batch, arrays)
    else:
        batch = training.batch([header["seed"]])
        _require_same(header["problem"], identity_of(batch))
        batch.restore(arrays)
    return batch


def _advice(header: dict[str, Any], arrays: Arrays, problem: Problem, given: Any) -> tuple[Advice, ...]:
    sources: tuple[Advice, ...]
    is_old = header["format"] == 1 and header["advice"] is not None
    if is_old and (given is None or not problem.is_tabular):  # its advice was tabulated even on bins
        sources = format_1.advice(header["advice"], arrays)
    elif given is not None:
        sources = tuple(source.without_spare_adviser() for source in sources_of(given, problem))
    elif header["advice"] is None:
        names = ", ".join(header.get("advice_names", ["cases"]))
        raise InputError(f"no file can hold functions or cases; give the same `advice` again ({names})")
    else:
        sources = Unpacker(arrays, STORED_CLASSES, str).unpack(header["advice"])
    # The same function may come under another name.
    if len(saved_names := header.get("advice_names", ())) == len(sources):
        sources = tuple(replace(source, name=name) for source, name in zip(sources, saved_names, strict=True))
    if data_digest(sources) != header["advice_digest"]:
        raise InputError("it was saved with other advice")
    return sources


def _require_same(saved: dict[str, Any], given: dict[str, Any]) -> None:
    for key, value in given.items():
        if (found := saved.get(key)) != value:
            how = f"its {key} differ" if isinstance(value, str) else f"its {key} was {found}, not {value}"
            raise InputError(f"it was saved for another problem: {how}")
