"""One file for each verb, named as the user types it, and what the verbs share."""
