"""`python -m tankppo`."""

import sys

from tankppo.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
