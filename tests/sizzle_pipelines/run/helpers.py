import os

CUES = "1\n00:00:06,200 --> 00:00:08,000\n{}\n"


def counts(record):
    return {
        name: count
        for name in ("processed", "skipped", "failed", "deferred", "remaining")
        if (count := getattr(record, name))
    }


def age(path, days):
    os.utime(path, (path.stat().st_mtime - days * 86_400,) * 2)
