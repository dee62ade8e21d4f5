"""Give a reinforcement learner what you already know, and find out whether it helped."""

import lazy_loader

from headstart.problems.builtin.catalogue import register_with_gymnasium

# The public names are listed in __init__.pyi. They load on first use, so `--help` starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_with_gymnasium()
