"""The facts that are decided once: the cross-validation plan, the metric and the results."""
