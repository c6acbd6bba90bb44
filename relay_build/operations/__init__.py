"""What each command does beyond a build."""
