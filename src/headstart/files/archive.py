"""The file behind saved runs, agents and policies: a zip of JSON and NumPy arrays, with a checksum."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.errors import InputError, at_place
from headstart.files.writing import atomic

Arrays = dict[str, NDArray[Any]]

FORMAT_VERSION = 2
_HEADER, _CHECKSUM = "header.json", "sha256"
_BAD_ZIP = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError
_BAD_HEADER = LookupError, TypeError, ValueError


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    return {prefix + name: each for name, each in arrays.items()}


def within(arrays: Arrays, prefix: str) -> Arrays:
    """The way back from `prefixed`."""
    return {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}


def check_free(path: Path | str, overwrite: bool) -> None:
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name, or pass overwrite=True")


def write_archive(
    path: Path | str, kind: str, header: Mapping[str, Any], arrays: Arrays, overwrite: bool
) -> None:
    check_free(path, overwrite)
    members = {_HEADER: json.dumps({"format": FORMAT_VERSION, "kind": kind, **header}).encode()}
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with atomic(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in {**members, _CHECKSUM: _checksum(members)}.items():
            file.writestr(name, content)


@contextmanager
def read_archive(path: Path | str, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. An `InputError` within the block gets the path put before it."""
    damaged = InputError(f"{path} is damaged, or is not a saved {kind}")
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as file:
            members = {name: file.read(name) for name in file.namelist()}
        header = json.loads(members[_HEADER])
        version, found = header["format"], header["kind"]
    except (*_BAD_ZIP, *_BAD_HEADER):
        raise damaged from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has format {version!r}; this headstart reads up to format {FORMAT_VERSION}")
    if members.pop(_CHECKSUM, None) != _checksum(members):
        raise damaged
    if found != kind:
        raise InputError(f"{path} holds a saved {found}; load it with load_{found}")
    del members[_HEADER]
    arrays = {name[:-4]: np.load(io.BytesIO(each), allow_pickle=False) for name, each in members.items()}
    with at_place(path):
        yield header, arrays


def _checksum(members: Mapping[str, bytes]) -> bytes:
    digests = [(name, hashlib.sha256(members[name]).hexdigest()) for name in sorted(members)]
    return hashlib.sha256(repr(digests).encode()).hexdigest().encode()
