"""What Sizzle computes: plain functions and torch modules that know nothing of Ray."""

import os

# Both libraries send telemetry unless they are told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
