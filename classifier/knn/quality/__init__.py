"""How good the answers are, and how to make them better. Built on the engine's own search and vote."""
