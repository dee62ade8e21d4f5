"""Where a command's results go."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from headstart.files.writing import new_folder, printable


@contextmanager
def working(out: Path | None, stem: str) -> Iterator[Path]:
    """Claim the results folder before the work starts, and give it back if nothing comes of it.

    Whatever a user's environment prints meanwhile goes to standard error, apart from the results.
    """
    existed = out is not None and out.exists()
    folder = new_folder(out, stem)
    try:
        with redirect_stdout(sys.stderr):
            yield folder
    finally:
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def show(summary: str, data: Mapping[str, Any], folder: Path | None, *, as_data: bool) -> None:
    from headstart.report.text import as_json

    if as_data:
        print(as_json({**data, "out": folder}))
        return
    if folder is not None:
        files = ", ".join(sorted(path.name for path in folder.iterdir() if not path.name.startswith(".")))
        summary += f"\n\nSaved in {printable(folder)}: {files}"
    encoding = sys.stdout.encoding  # a label that the terminal cannot show must not cost the summary
    print(summary.encode(encoding, "backslashreplace").decode(encoding))


def command_line() -> str:
    """The command that is running, less its --out: a repeat needs a folder of its own."""
    words = iter(sys.argv[1:])
    kept = []
    for word in words:
        if word == "--out":
            next(words, None)
        elif not word.startswith("--out="):
            kept.append(word)
    return shlex.join(["headstart", *kept])
