"""Users, their tokens and roles, and visitors' allowances."""
