"""The steps behind each verb, in order."""
