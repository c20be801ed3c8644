"""Compiled loops. They allocate nothing and check no bounds: their callers hand them arrays that fit."""
