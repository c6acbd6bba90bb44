"""Stage 3: converts agents to file contents. Nothing here reads or writes an output."""
