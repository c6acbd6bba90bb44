"""Stage 1: converts the bytes of pools, session files and settings to validated values."""
