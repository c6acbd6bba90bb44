"""Stage 2: converts declarations to agents, through inheritance, defaults and blocks."""
