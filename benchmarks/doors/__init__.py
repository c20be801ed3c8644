"""The parts of the sweep: each yields (feature, seconds) for all that one door offers."""
