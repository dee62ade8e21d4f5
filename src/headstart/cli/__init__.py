"""The command line, which parses and delegates. It reaches the library lazily, so `--help` is quick."""

import gc
import sys

from headstart.cli.commands import app
from headstart.errors import InputError
from headstart.files.writing import printable


def main() -> None:
    gc.set_threshold(50_000)  # imports make many lasting objects, which the default would keep searching
    try:
        app(prog_name="headstart")
    except InputError as error:
        print("error:", *map(printable, str(error).split("\n")), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or else leaving takes a fifth of a second, to tidy objects that are about to vanish
