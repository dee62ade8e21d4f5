"""The default learner. docs/default-learner.md explains the method; each file holds one part of it.

model         counts of what has been seen, and the missing mass
advice_prior  what each source of advice says, and how far the evidence bears it out
estimates     how the actions of one state are compared
values        Q-values with their standard errors, and the greedy action
convergence   takes the values to their fixed point
optimism      upper bounds, and which action to try next
agent         puts them together, within a fixed amount of planning for each step
snapshot      what a run has found, as plain arrays for the audit
"""
