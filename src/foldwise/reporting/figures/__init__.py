"""One function for each picture. `foldwise.plot` is their public home."""
