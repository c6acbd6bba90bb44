"""The bundle's paths and JSON files, shared by the writer and the reader."""
