import sys

from sizzle_pipelines.cli.main import main

sys.exit(main())
