"""The module that the launcher's code server loads."""

import json
import os
from pathlib import Path

from sizzle_pipelines.orchestration.definitions import build_definitions
from sizzle_pipelines.orchestration.deployment import FILE, Deployment

defs = build_definitions(Deployment(**json.loads(Path(os.environ["DAGSTER_HOME"], FILE).read_bytes())))
