"""The study schema, the catalogue of learners and the built-in studies."""
