"""Which feature spaces some settings ask for. Quick to import, since a run with nothing to do needs it."""

from sizzle.encoders.catalog import encoder_named
from sizzle.encoders.settings import FeatureSettings
from sizzle.lake.features import Spaces
from sizzle.perceptual.features import PERCEPTUAL_SPACE
from sizzle.text.settings import SpeechSettings
from sizzle.text.words import words_space


def spaces_of(features: FeatureSettings, speech: SpeechSettings) -> Spaces:
    visual = encoder_named(features.visual_encoder, "visual").space(features.clip_s)
    audio = encoder_named(features.audio_encoder, "audio").space(features.clip_s)
    return Spaces(visual, audio, features.clip_s, PERCEPTUAL_SPACE, words_space(speech))
