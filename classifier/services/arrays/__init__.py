"""A dataset's samples as the engine's arrays, kept current and shared between workers."""
