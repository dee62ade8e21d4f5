"""Kim and Chang (2009), "Potential-based Reinforcement Learning Combined with Case-based Decision
Theory": figures 5 to 8 and the ablations that it lacks, from headstart's public names alone.
"""

from headstart.papers.rls_cbdt.reproducing import reproduce

__all__ = ["reproduce"]
