"""Charts and pages, drawn from plain records."""
