"""Reading, joining and auditing tables."""
