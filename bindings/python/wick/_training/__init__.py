"""`wick.fit` and its companions: Python's objects, presented to the trainer in C."""
