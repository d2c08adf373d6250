"""The published tables, declared once. Writers, quality gates and the table reference derive from these."""

from typing import Any

import pyarrow as pa

Row = dict[str, Any]  # One row of a table, by column name.
DATE = pa.timestamp("us", tz="UTC")
STATUSES = ("ok", "partial", "failed", "deferred", "deleted")
USABLE_STATUSES = ("ok", "partial")
RENAMED_TO = "Renamed to "  # How the `error` of a renamed file's old row begins. Its new URI and a full stop follow.


def column(
    name: str, kind: pa.DataType, doc: str, *, null: bool = False, within: tuple[float, float | None] | None = None
) -> pa.Field:
    """A documented column. `within` is the closed range of its values."""
    metadata = {"doc": doc}
    if within:
        metadata |= {
            bound: str(value) for bound, value in zip(("min", "max"), within, strict=True) if value is not None
        }
    return pa.field(name, kind, nullable=null, metadata=metadata)


def _table(row: str, key: str, *columns: pa.Field) -> pa.Schema:
    """`key` names the columns that, with `video_id`, identify a row."""
    run_id = column("run_id", pa.string(), "The run that wrote this video's rows in every table. Sorts by time.")
    return pa.schema([VIDEO_ID, *columns, run_id], metadata={"row": row, "key": f"video_id {key}"})


VIDEO_ID = column("video_id", pa.string(), "Stable for a file, also when its source moves.")
_URI = column("uri", pa.string(), "The file's absolute path or `s3://` address.")
_NAME = column("name", pa.string(), "The path below the source.")
_MODIFIED = column("source_modified_at", DATE, "When the file was last modified.", null=True)
_START = column("start_s", pa.float64(), "Start, in seconds of playback.", within=(0, None))
_END = column("end_s", pa.float64(), "End, in seconds of playback.", within=(0, None))
_SCORE = column("score", pa.float64(), "From 0 to 1; comparable across videos for one `model`.", within=(0, 1))
_MODEL = column("model", pa.string(), "The resolved version of what gave the score.")
_TEXT = column("text", pa.string(), "What is said; empty where nothing is.")

VIDEOS = _table(
    "source file",
    "",
    _URI,
    column("source", pa.string(), "The folder or prefix in which the file was found."),
    _NAME,
    column("content_id", pa.string(), "Names the whole content of the file. Labels and splits follow it.", null=True),
    column("status", pa.string(), "`ok`, `partial` (damaged, but some was read), `failed`, `deferred` or `deleted`."),
    column("error", pa.string(), "The cause of any status but `ok`, or what is wrong with the subtitles.", null=True),
    column("duration_s", pa.float64(), "Length of what was decoded.", null=True, within=(0, None)),
    column("has_video", pa.bool_(), "Whether it has moving pictures; cover art does not count.", null=True),
    column("has_audio", pa.bool_(), "Whether it has an audio track.", null=True),
    column("width", pa.int32(), "As displayed, after rotation and pixel aspect.", null=True, within=(1, None)),
    column("height", pa.int32(), "As displayed.", null=True, within=(1, None)),
    column("frame_rate", pa.float64(), "Frames per second; the average where it varies.", null=True, within=(0, None)),
    column("start_timecode", pa.string(), "The timecode of the first frame, where the file has one.", null=True),
    column("timecode_rate", pa.float64(), "The nominal frame rate, by which timecode counts.", null=True),
    column("visual_encoder", pa.string(), "The encoder of its visual features.", null=True),
    column("audio_encoder", pa.string(), "The encoder of its audio features.", null=True),
    column("model", pa.string(), "What scored its clips; null until it is scored.", null=True),
    _MODIFIED,
    column("first_seen_at", DATE, "When a run first read the file or, until then, saw it."),
    column("processed_at", DATE, "When these rows were made."),
    column("size_bytes", pa.int64(), "The file's size.", null=True, within=(0, None)),
    column("source_version", pa.string(), "The ETag or modification time that was read.", null=True),
    column("visual_space", pa.string(), "The folder of its features under `features/visual/`.", null=True),
    column("audio_space", pa.string(), "The folder of its features under `features/audio/`.", null=True),
    column("features_version", pa.string(), "A hash of the feature spaces, subtitle file and any redo.", null=True),
    column("scoring_version", pa.string(), "A hash of the highlight and summary settings.", null=True),
    column("summary_model", pa.string(), "What chose its audio summaries.", null=True),
    column("retry", pa.bool_(), "Whether the next run tries the file again even if it is unchanged.", null=True),
    column("defect", pa.string(), "The part of `error` that is the file's own: damage, or bad subtitles.", null=True),
    column("footage_id", pa.string(), "The same for a video, its copies and its re-encodes.", null=True),
    column("fingerprint", pa.string(), "Internal: how re-encodes are found.", null=True),
    column("audio_tracks", pa.string(), "Those that are heard, counted from 1, such as `1,2`.", null=True),
)
CLIPS = _table(
    "clip",
    "clip_index",
    column("clip_index", pa.int32(), "From 0.", within=(0, None)),
    _START,
    _END,
    _SCORE,
    _MODEL,
    column(
        "sentinel_attention",
        pa.float64(),
        "The share of bimodal attention that a trained model gave to the noise sentinel.",
        null=True,
        within=(0, 1),
    ),
)
_HIGHLIGHT = (
    column("highlight_id", pa.string(), "Stable for a video, start and end."),
    _URI,
    _NAME,
    column("rank", pa.int32(), "1 is the video's best.", within=(1, None)),
    _START,
    _END,
    _SCORE,
    column("reasons", pa.list_(pa.string()), "The cues that fired, strongest first."),
    _TEXT,
    _MODEL,
    _MODIFIED,
)
HIGHLIGHTS = _table("highlight", "rank", *_HIGHLIGHT)
_TOPIC = column("topic", pa.string(), "The topic's name.")
_OF_A_TOPIC = {
    "rank": column("rank", pa.int32(), "1 is the video's best of this topic.", within=(1, None)),
    "reasons": column("reasons", pa.list_(pa.string()), "The prompts that matched, then `speech` if one was said."),
}
TOPIC_HIGHLIGHTS = _table(
    "highlight of a topic", "topic rank", _TOPIC, *(_OF_A_TOPIC.get(each.name, each) for each in _HIGHLIGHT)
)
VIDEO_TOPICS = _table(
    "scored video and topic",
    "topic",
    _TOPIC,
    column("score", pa.float64(), "That of the video's best clip, even where the topic is absent.", within=(0, 1)),
    column("highlights", pa.int32(), "How many it has of the topic; 0 where that is absent.", within=(0, None)),
    _MODEL,
    column("topic_version", pa.string(), "A hash of the topic, its model and the highlight settings."),
)
SUMMARY_SEGMENTS = _table(
    "piece of an audio summary",
    "rate start_s",
    column("rate", pa.float64(), "5 means five times shorter than the video.", within=(1, None)),
    _START,
    _END,
    _SCORE,
    _TEXT,
    _MODEL,
    column("summary_uri", pa.string(), "The rendered audio of the whole summary."),
)

# Words as the extractors give them, in order of time.
TIMED_WORDS = pa.schema(
    [
        column("word", pa.string(), "As written, without punctuation."),
        _START,
        _END,
        column("origin", pa.string(), "`subtitles` or `transcript`."),
        column("pos_weight", pa.float64(), "Part-of-speech weight. English only.", null=True, within=(0, 1)),
        column("valence", pa.float64(), "Unpleasant to pleasant. English only.", null=True, within=(-1, 1)),
        column("arousal", pa.float64(), "Calm to exciting. English only.", null=True, within=(-1, 1)),
        column("dominance", pa.float64(), "Controlled to in control. English only.", null=True, within=(-1, 1)),
        column("written", pa.string(), "With its punctuation and the space after it: these join into running text."),
    ]
)
WORDS = _table("spoken word", "word_index", column("word_index", pa.int32(), "From 0.", within=(0, None)), *TIMED_WORDS)
SHOTS = _table(
    "shot",
    "shot_index",
    column("shot_index", pa.int32(), "From 0. Shots tile the video.", within=(0, None)),
    column("start_s", pa.float64(), "The time of its first frame; in a dissolve, halfway.", within=(0, None)),
    _END,
)

TOPIC_TABLES = ("topic_highlights", "video_topics")
# In the order of publishing: `videos` comes last, as the record of what is done.
TABLES = {
    "clips": CLIPS,
    "highlights": HIGHLIGHTS,
    "summary_segments": SUMMARY_SEGMENTS,
    "words": WORDS,
    "shots": SHOTS,
    "topic_highlights": TOPIC_HIGHLIGHTS,
    "video_topics": VIDEO_TOPICS,
    "videos": VIDEOS,
}


def audio_tracks_of(video: Row) -> tuple[int, ...]:
    """Empty with no sound, or in a row from before the column. That is text: a list would stop Arrow's joins."""
    return tuple(int(number) for number in (video["audio_tracks"] or "").split(",") if number)
