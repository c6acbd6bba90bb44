"""Size limits for inputs."""

MIB = 1 << 20
MAX_FILE_BYTES = 64 * MIB  # also for the sum of the files of a pool
MAX_PROMPT_BYTES = 4 * MIB
MAX_NESTING_DEPTH = 100
MAX_EXPANDED_BYTES = 128 * MIB  # after aliases, inheritance and blocks
VALUE_OVERHEAD_BYTES = 96  # added for each value, so that many small values reach the limit too
MAX_DIAGNOSTIC_COUNT = 10_000
MAX_INCLUDED_FILE_COUNT = 50_000  # a file counts each time that an include or a prompt names it
MAX_GLOB_ENTRY_COUNT = 2_000_000  # directory entries that all globs examine together
