"""The only code that imports MLflow: runs, packaging and the registry."""
