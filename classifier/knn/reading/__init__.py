"""Reading the engine's answers: what the site and the Python classes add to a label."""
