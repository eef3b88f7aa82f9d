"""Who wins a challenge, and why. Nothing in this package writes to a store."""
