import os
import sys

if __name__ == "__main__":
    # Also run as a script, perhaps without the PYTHONPATH through which the package was found.
    import_root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if import_root not in sys.path:
        sys.path.insert(0, import_root)
    from relay_build.cli.main import run_console

    run_console()
