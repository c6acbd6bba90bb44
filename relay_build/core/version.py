"""The version of relay-build."""

VERSION = "0.2.0"
