"""Folds, fitting once, the cache and the leaderboard."""
