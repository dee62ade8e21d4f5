"""The command line, which parses and delegates. It reaches the library lazily, so `--help` is quick."""

import sys

from headstart.cli.commands import app
from headstart.errors import InputError
from headstart.files.writing import printable


def main() -> None:
    try:
        app(prog_name="headstart")
    except InputError as error:
        print("error:", *map(printable, str(error).split("\n")), file=sys.stderr)
        sys.exit(2)
