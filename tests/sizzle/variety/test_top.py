from sizzle.variety.top import top_moments


def video(name, footage=None, **changes):
    row = {"video_id": name, "uri": name, "content_id": name, "footage_id": footage}
    return row | {"has_audio": True, "height": 720, "size_bytes": 100} | changes


def top(count, *scored, **options):
    moments = [{"video_id": each["video_id"], "score": score} for each, *scores in scored for score in scores]
    chosen = top_moments(moments, {each["video_id"]: each for each, *_ in scored}, count, **options)
    return [(each["video_id"], each["score"]) for each in chosen]


def test_a_top_spreads_over_videos_but_takes_no_poor_moment_for_that():
    film, talk, dull = (video("film"), 0.9, 0.88, 0.86, 0.84), (video("talk"), 0.5), (video("dull"), 0.1)

    assert top(3, film, talk, dull) == [("film", 0.9), ("film", 0.88), ("talk", 0.5)]
    assert top(5, film, talk, dull) == [*(("film", score) for score in film[1:]), ("talk", 0.5)]


def test_the_best_copy_that_can_be_used_stands_for_all():
    copies = [
        (video("small", "f", height=240), 0.95),
        (video("mute", "f", has_audio=False, height=2160), 0.9),
        (video("master", "f", size_bytes=900), 0.8),
        (video("copy", "f"), 0.85),
    ]

    assert top(9, *copies) == [("master", 0.8)]
    assert top(9, *copies, is_usable=lambda each: each["uri"] != "master") == [("copy", 0.85)]
    assert top(9, *((video(name, content_id="same"), 0.5) for name in ("a copy.mp4", "a.mp4"))) == [("a.mp4", 0.5)]
