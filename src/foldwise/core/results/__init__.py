"""What a search found, as plain data: scores, predictions and the ranking."""
