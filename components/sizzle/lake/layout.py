"""Everything that Sizzle writes in a lake. It deletes a file there only if its path has one of these forms."""

import re

from sizzle.lake.schemas import TABLES

RECORD = "lake.json"
INVENTORY = "tables.json"
EXPORTED = "exported.parquet"
FORGETTING = "forgetting.json"
FORGOTTEN = "forgotten.parquet"
LEASE = "lease.json"
LEGACY_CONTENT = "legacy_content.parquet"

COSTS = "costs"
DATA_DOCS = "data_docs"
DRAFTS = ".drafts"  # In a local store, files are written here and then moved, so no reader meets half of one.
FEATURES = "features"
INDEX = "index"
LABELS = "labels"
MLFLOW = "mlflow"
PENDING = "pending"
REELS = "reels"
REPORT = "report"
RUNS = "runs"
STAGING = "staging"
SUMMARIES = "summaries"
SWEEPS = "sweeps"
TRAINING = "training"

_VIDEO_ID = "[0-9a-f]{20}"
_DIGEST = "[0-9a-f]{12}"
_RUN_ID = r"\d{8}T\d{12}Z-[0-9a-f]{4}"

# Each folder, with the form of the paths below it. None where Sizzle never deletes.
FOLDERS: dict[str, str | None] = {
    **dict.fromkeys(TABLES, r"(\d{4}-\d\d-[0-7]|empty)\.parquet"),
    COSTS: rf"{_RUN_ID}-\d+\.parquet",
    DATA_DOCS: rf"(latest|{_RUN_ID})/[a-z_]+\.html",
    FEATURES: rf"\w+/[^/]+/{_VIDEO_ID}\.parquet",
    INDEX: rf"{_DIGEST}-[0-9a-f]{{24}}\.arrow|checked\.json",
    LABELS: None,
    MLFLOW: None,
    PENDING: rf"{_RUN_ID}-\d{{6}}/\w+\.(parquet|json)",
    REELS: rf"{_VIDEO_ID}\.mp4",
    REPORT: rf"(videos/{_VIDEO_ID}|topic-{_DIGEST})\.html|speech/{_DIGEST}\.js"
    rf"|media/{_VIDEO_ID}/{_DIGEST}\.(mp3|mp4|jpg)",
    RUNS: rf"{_RUN_ID}\.json",
    STAGING: rf"{_VIDEO_ID}/({_DIGEST}/\d+(\.last)?|{_RUN_ID}\.[\w-]+)|{_RUN_ID}\.stop",
    SUMMARIES: rf"[0-9a-f]{{24,32}}/[\d.e+]+x-{_DIGEST}\.mp3",
    SWEEPS: rf"[\w-]+-{_DIGEST}\.(json|toml)",
    TRAINING: r"sizzle-[0-9a-f]{32}/.+",
}
_OTHERS = [*map(re.escape, (EXPORTED, FORGETTING, LEGACY_CONTENT)), re.escape(DRAFTS) + "/[0-9a-f]{32}"]
_OWN = re.compile("|".join([*(f"{folder}/({form})" for folder, form in FOLDERS.items() if form), *_OTHERS]))


def is_own(path: str) -> bool:
    """Whether a path below a lake has a form that only Sizzle gives."""
    return _OWN.fullmatch(path) is not None


def reel_path(video_id: str) -> str:
    return f"{REELS}/{video_id}.mp4"


def summary_path_of(summary_uri: str) -> str:
    """Its path below the lake, which may have moved since the address was written."""
    return "/".join(summary_uri.rsplit("/", 3)[1:])
