"""How much evidence, in log-odds, a link gains or loses by how its words are written."""

from rapidfuzz.distance import OSA

from model.text.phrases import Likeness
from model.text.words import ARTICLES, stems

_AS_WRITTEN, _WITH_ITS_MARKS = 1.0, 1.1
_OTHER_SPACES, _JOINED_WORDS = -0.3, -2.5
_PLURAL, _OTHER_ENDING = -0.3, -1.5
_WITHOUT_ARTICLE, _LAST_WORDS, _OTHER_WORD = -0.8, -1.5, -2.5
# The longer a phrase, the less often chance brings other words within one edit of it.
_TYPO, _TYPO_PER_LETTER, _LEAST_TYPO = -3.0, 0.15, -1.2


def as_written(text: str, onwards: str, phrase: str, likeness: int) -> float:
    """What a text gains if it has the phrase's own capitals and accents. `onwards`: it, and a little more."""
    if len(phrase) > len(text) and onwards.startswith(phrase):
        return _WITH_ITS_MARKS
    return _AS_WRITTEN * (OSA.distance(text, phrase, score_cutoff=1) <= (likeness == Likeness.TYPO))


def difference(words: list[str], phrase: str, likeness: int, *, english: bool) -> float | None:
    """The evidence that is lost because `words` are not `phrase`, or None if they are not alike in that way."""
    text, target, own = "".join(words), phrase.replace(" ", ""), phrase.split(" ")
    # "di caprio" is a way to write "DiCaprio", but "the rapist" is none to write "therapist".
    respacing = 0 if f" {' '.join(words)} " in f" {phrase} " else _JOINED_WORDS if english else _OTHER_SPACES
    if likeness == Likeness.WHOLE:
        return respacing if text == target else None
    if likeness == Likeness.PART:
        if text not in target:
            return None
        if own[1:] == words and own[0] in ARTICLES:
            return respacing + _WITHOUT_ARTICLE
        return respacing + (_LAST_WORDS if target.endswith(text) else _OTHER_WORD)
    if likeness == Likeness.STEM:
        if own[:-1] != words[:-1] or len(set(stems([own[-1], words[-1]]))) > 1:
            return None
        return _PLURAL if text.endswith("s") and len(text) - len(target) in (1, 2) else _OTHER_ENDING
    for meant, loss in ((target, 0), (own[-1], _LAST_WORDS)):
        # Another digit makes another thing.
        if OSA.distance(text, meant, score_cutoff=1) == 1 and _digits(text) == _digits(meant):
            typo = min(_TYPO + _TYPO_PER_LETTER * len(text), _LEAST_TYPO)
            return loss + typo + _JOINED_WORDS * (english and len(words) == 1)
    return None


def _digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))
