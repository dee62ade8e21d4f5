"""Find the faulty rule in a Blackjack rule sheet.

The sheet is basic strategy, but for one rule: it sticks on a hard 12 to 16 against a 7 or an 8.

    python examples/blackjack.py [EPISODES]
"""

import sys
from pathlib import Path

import headstart as hs

episodes = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
problem = hs.load_problem("Blackjack-v1", discount=1)
run = hs.learn(problem, advice=Path(__file__).with_name("blackjack_rules.csv"), episodes=episodes)
print(hs.audit(run))
