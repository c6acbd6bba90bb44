"""Runs the stages in order, for a bundle, its sessions and the installed clients.

An unchanged build ends in `update`, before `stages` is imported, so the modules up to there
avoid slow imports.
"""
