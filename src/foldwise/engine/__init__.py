"""Evaluate candidates on folds.

`planning` merges the candidates into a tree of steps, `fitting` runs that tree on one fold,
`scoring` scores what it gives, `executors` decide where, and `evaluations` collects the outcomes.
`evaluate.Engine` ties these together.
"""
