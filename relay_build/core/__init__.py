"""The model, diagnostics, field types and constants that every other package uses."""
