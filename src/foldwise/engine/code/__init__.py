"""The user's own code: identify it, send it to another process, and prove that it is the same."""
