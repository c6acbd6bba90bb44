"""Stages 4 and 5: compute a `WritePlan`, and apply it with crash recovery."""
