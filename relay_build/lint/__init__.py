"""Finds pools that build, but whose agents will not work as intended."""
