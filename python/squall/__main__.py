"""`python -m squall` is the `squall` command."""

import sys

from . import main

sys.exit(main())
