"""Files, locks, processes and user directories: every write, and every OS-dependent call."""

import sys

IS_WINDOWS = sys.platform == "win32"
