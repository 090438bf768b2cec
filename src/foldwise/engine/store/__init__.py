"""Keep finished evaluations on disk, under keys that name all that could change them."""
