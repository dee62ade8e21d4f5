"""Kim, Lee and Kim, "How the Learning Speed and Tendency of Reinforcement Learning Agents Change with
Prior Knowledge": Tables 1 to 3 and Figure 3, from headstart's public names alone.
"""

from headstart.papers.prior_knowledge.reproducing import reproduce

__all__ = ["reproduce"]
