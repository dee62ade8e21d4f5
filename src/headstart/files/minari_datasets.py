"""Reads a Minari dataset as a log."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headstart.errors import InputError
from headstart.files.sheet import Sheet, read_sheet

_DATASET_ID = re.compile(r"[\w/-]+-v\d+")


def is_minari(source: Any) -> bool:
    """Whether it is a dataset, its folder, or an id such as `D4RL/minigrid/fourrooms-v0`."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "iterate_episodes")
    if os.path.exists(source):  # noqa: PTH110 (never raises)
        return Path(source, "data", "metadata.json").is_file()
    return bool(_DATASET_ID.fullmatch(str(source)))


def read_minari(source: Any) -> Sheet:
    dataset = source if hasattr(source, "iterate_episodes") else _load(source)
    episodes, columns = [], {}
    for number, episode in enumerate(dataset.iterate_episodes()):
        seen, taken = dict(_columns(episode.observations, "")), dict(_columns(episode.actions, "action"))
        episodes.append(
            {name: values[:-1] for name, values in seen.items()}
            | {f"next_{name}": values[1:] for name, values in seen.items()}
            | taken
            | {
                "reward": episode.rewards,
                "terminated": episode.terminations,
                "truncated": episode.truncations,
            }
            | {"episode": np.full(len(episode.rewards), number)}
        )
        columns = {"state": list(seen), "action": list(taken), "episode": ["episode"]}
    if not episodes:
        raise InputError(f"the Minari dataset {dataset.id} has no episodes")
    frame = pd.DataFrame({name: np.concatenate([each[name] for each in episodes]) for name in episodes[0]})
    sheet = read_sheet(frame, columns=columns)
    return Sheet(dataset.id, sheet.frame, sheet.places, None, chosen=sheet.chosen)


def _load(source: Any) -> Any:
    try:
        import minari

        if Path(source).is_dir():
            return minari.MinariDataset(Path(source, "data"))
        return minari.load_dataset(str(source))
    except ImportError:
        raise InputError(
            f"to read {source} as a Minari dataset, install headstart's extra `minari`"
        ) from None
    except FileNotFoundError:
        raise InputError(f"{source}: no such file or Minari dataset; `minari download` fetches one") from None


def _columns(values: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Named as the features of the space are."""
    if isinstance(values, Mapping):
        for key, part in values.items():
            yield from _columns(part, f"{name}_{key}" if name else str(key))
    elif isinstance(values, tuple):
        for place, part in enumerate(values):
            yield from _columns(part, f"{name or 'state'}_{place}")
    elif (flat := np.reshape(values, (len(values), -1))).shape[1] == 1:
        yield name or "state", flat[:, 0]
    else:
        yield from _columns(tuple(flat.T), name)
