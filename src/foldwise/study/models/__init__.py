"""The built-in models, and the proposer that tunes them."""
