from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from tests.media import picture, sound

from sizzle.demo import pictures as demo
from sizzle.encoders.panns import TAGS
from sizzle.highlights.label_free import LabelFreeScorer
from sizzle.highlights.prompts import Prompts
from sizzle.highlights.settings import HighlightSettings
from sizzle.lake.features import VideoFeatures, vectors
from sizzle.media.sound import Sound
from sizzle.media.statistics import picture_statistics
from sizzle.media.windows import Pictures
from sizzle.perceptual.features import perceptual_features
from sizzle.scoring import Scorer
from sizzle.summary.settings import SummarySettings

SCORER = LabelFreeScorer(None)
CLIPS = {
    "action": lambda time_s: picture(time_s, (0, 9), (224, 224)),
    "frozen": lambda _: picture(0, None, (224, 224)),
    "black": lambda _: np.zeros((224, 224, 3), np.uint8),
    "credits": lambda time_s: np.array(demo.race(demo.CREDITS_S + 1 + time_s).resize((224, 224))),
}


def features(*clips, loud_s=None, silent=False):
    drawn = np.stack([CLIPS[clip](frame * 3 / 8) for clip in clips for frame in range(8)])
    visual = pa.table(picture_statistics(Pictures(drawn, np.arange(len(drawn)).reshape(-1, 8))))
    visual = visual.append_column("embedding", vectors(np.ones((len(clips), 2))))
    samples = sound(3 * len(clips), loud_s, 44_100) * (not silent)
    return VideoFeatures(
        3.0 * len(clips), 3.0, visual, None, perceptual_features(Sound(samples, 44_100), 0, 200 * len(clips))
    )


def test_black_frozen_and_credits_score_low_under_the_same_loud_sound():
    assessment = SCORER.assess(features(*CLIPS, loud_s=(0, 12)))
    assert assessment.scores[1:].max() < assessment.scores[0] / 2
    assert set(assessment.reasons(slice(0, 1))) == {"motion", "sound"}


def test_a_still_silent_video_has_no_highlights_and_no_summary():
    moments = Scorer(SCORER, HighlightSettings(min_highlight_score=0), SummarySettings()).score(
        features("frozen", "frozen", silent=True)
    )
    assert (moments.highlights, moments.summaries) == ([], [])


def test_sound_decides_under_a_picture_that_never_moves():
    podcast = features("black", "black", loud_s=(3, 6))
    assert SCORER.score(podcast) == pytest.approx(SCORER.score(replace(podcast, visual=None)))
    assert SCORER.score(podcast)[1] > 0.3 > SCORER.score(podcast)[0]


def test_where_the_picture_leads_a_quiet_eventful_clip_beats_a_loud_ordinary_one_and_sound_alone_still_works():
    good, ordinary, dull = np.eye(3, dtype=np.float32)[:, None]
    shown = features("action", "action", "action", "frozen", loud_s=(3, 12))
    embeddings = 1 + 0.06 * np.concatenate([good, ordinary, dull, good])
    shown = replace(
        shown, visual=shown.visual.drop_columns("embedding").append_column("embedding", vectors(embeddings))
    )
    leading, following = (LabelFreeScorer(Prompts((good, ordinary, dull)), leads) for leads in (True, False))
    eventful, loud, like_credits, still = leading.score(shown)
    assert eventful > 1.5 * loud > 4 * like_credits and still < eventful / 4
    assert set(leading.assess(shown).reasons(slice(0, 1))) == {"picture", "motion"}
    assert following.score(shown)[1] > following.score(shown)[0]
    podcast = replace(shown, visual=None)
    assert leading.score(podcast) == pytest.approx(following.score(podcast))


def test_cheering_lifts_a_clip_and_is_named():
    tags = np.zeros((2, 527))
    tags[1, TAGS["applause"]] = 0.7
    assessment = SCORER.assess(replace(features("action", "action"), audio=pa.table({"tags": vectors(tags)})))
    assert assessment.scores[1] > assessment.scores[0] + 0.2
    assert assessment.reasons(slice(1, 2))[0] == "cheering" and "cheering" not in assessment.reasons(slice(0, 1))
