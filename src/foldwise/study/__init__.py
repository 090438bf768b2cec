"""The sealed test set, the ledger of searches, and the model catalogue."""
