"""`python -m v3_plugin` is the `v3` command."""

import sys

from v3_plugin.cli.main import main

sys.exit(main())
