"""One loop runs every search: a proposer asks, and racing and the budget decide what is fitted."""
