"""Users' own simulators, which run compiled."""
