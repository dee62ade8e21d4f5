"""Offline learning: values and better policies from a log alone. docs/logs.md explains the method.

loading, steps, log  a file becomes steps in the order of their episodes
targets              what any advice or policy would do in the logged states
folds                the behaviour and a basis for values, each fitted without the rows that it is used on
doubly_robust        a policy's value, as a score for each episode
evaluating           intervals, and where a policy leaves the log
tabular/, neural     candidates for a better policy
improving            keeps a candidate only if its gain is shown
"""
