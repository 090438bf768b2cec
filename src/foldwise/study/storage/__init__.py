"""A study's folder, and what is kept in it."""
