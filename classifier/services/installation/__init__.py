"""The site as a whole: starting it, checking on it, backing it up and moving it."""
