"""Which metric decides, what is known about it, and how to compute it quickly."""
