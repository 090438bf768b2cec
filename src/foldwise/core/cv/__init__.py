"""How the rows are split, and what the splits say about groups and time order."""
