"""One module for each command, with `OPTIONS` and `handle_command`."""
