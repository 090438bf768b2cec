"""Evaluate candidates on folds.

`steps` reads each candidate as a chain of steps; `plan` merges the chains into a tree;
`walk` runs one tree on one fold; `executors` decide where; `evaluations` collects the
outcomes. `evaluate.Engine` ties these together and is the only way in.
"""
