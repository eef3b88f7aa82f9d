"""Statistical tests and verdicts, on NumPy and SciPy alone."""
