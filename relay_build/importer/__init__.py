"""Converts clients' agent files to pool entries."""
