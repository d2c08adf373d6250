"""How well a sentence opens or closes a passage that is heard alone, by its wording."""

import re

# Conjunctions and words that point back, in English, German, Dutch, French, Spanish, Portuguese and Italian.
_DANGLING = re.compile(
    r"\W*((so|now|well|okay|ok|oh|um|uh|yes|yeah|no)\W+)*"
    r"(and|but|or|nor|because|which|whereas|then|also|plus|though|however|therefore|thus|hence|instead|otherwise|anyway"
    r"|besides|moreover|furthermore|again|yet|for (example|instance)|in (fact|addition|other words)|as a result"
    r"|provided|unless|except"
    r"|it|its|they|their|them|he|his|she|her|that|those|these|such|this (is|was|means|makes|gives|has|will|would|can)"
    r"|und|aber|oder|denn|deshalb|außerdem|maar|dus|et|mais|donc|y|pero|porque|entonces|mas|então|e|ma|quindi)"
    r"(?![\w-])",
    re.IGNORECASE,
)
_LEANING = re.compile(
    r"\W*(so|just|this|yes|yeah|no|well|right|okay|here|another|the (other|same|second|latter))\b", re.I
)
_POINTING = re.compile(r"(\W*\w+){1,5}?\W+(it|they|them|he|she|him|this|these|those|that one|again|too)\b", re.I)
_COMPLETING = re.compile(  # A transcript often has a full stop where the speaker only paused before one of these.
    r"\W*(because|which|whereas|or|so that|provided?|unless|except|that['’]s (why|because)|in other words)\b", re.I
)
_ASKING = re.compile(r"[?？؟]\W*$")
_HOUSEKEEPING = re.compile(
    r"\b(welcome (back|to)|thanks? (you )?for (watching|listening|coming|having|joining)|subscribe|sponsor(ed)?"
    r"|see you (next|on|in)|can you hear me|next slide|good (morning|afternoon|evening)|hello|u+[hm]+)\b",
    re.IGNORECASE,
)


def dangles(sentence: str) -> bool:
    """Whether it makes sense only after what came before, as one that starts with "and" or "it" does."""
    return bool(_DANGLING.match(sentence))


def as_opening(sentence: str) -> float:
    """From 0 to 1."""
    if dangles(sentence):
        return 0.5
    return 0.8 if _LEANING.match(sentence) or _POINTING.match(sentence) else 1.0


def as_closing(sentence: str, following: str) -> float:
    """From 0 to 1. A question wants its answer, and a claim the reason that follows it."""
    return 0.75 if _ASKING.search(sentence) else 0.8 if _COMPLETING.match(following) else 1.0


def is_housekeeping(sentence: str) -> bool:
    """Greetings, thanks, adverts and hesitation."""
    return bool(_HOUSEKEEPING.search(sentence))
