"""`python -m pylm`, which is the same as the `pylm` command."""

import sys

from pylm.cli import main

if __name__ == "__main__":
    sys.exit(main())
