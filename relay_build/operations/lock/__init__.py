"""`relay-build lock`: vendors the files that a pool uses from its git sources."""
