import sys

from xdsl_escape.cli import main

sys.exit(main())
