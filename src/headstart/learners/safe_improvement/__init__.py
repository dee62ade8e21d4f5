"""Keeps any learner from handing back less than its advice. docs/default-learner.md explains the method.

moments   the running mean and variance of a policy's returns
evidence  the test of one policy against another, which allows for rare large rewards
contest   which policy gets the next trial, and when a challenger is adopted or dropped
budget    how much reward may still be risked under `max_loss`
periods   who plays each step
agent     wraps a learner in all of this, and returns the advice or the incumbent
"""
