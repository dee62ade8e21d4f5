"""The default learner. docs/default-learner.md explains the method; each file holds one part of it.

model      what has been seen, and how much more there is likely to be
trust      what each source of advice says, and how far the evidence bears it out
guessing   what the outcomes not yet seen are likely to be worth
ratings    how the actions of one state are compared
beliefs    values with their standard errors, and the action to recommend
optimism   which action to try next
agent      puts them together, within a fixed amount of planning for each step
findings   what a run has found, as plain arrays for the audit
"""
