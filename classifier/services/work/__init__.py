"""Long and recurring work, outside any request."""
