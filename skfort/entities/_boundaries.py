"""Learning where the splitter's tokens and sentences do not suit the user's spans.

A tagger can only mark whole tokens within one sentence. If the training spans often end
inside tokens, as before a case ending, such tokens are cut from then on. If they run
over the end of a sentence, as in "Yahoo! Mail", such sentences are joined.
"""

import re
from collections import Counter, defaultdict

import numpy as np

from skfort.corpus import UNSPACED_RANGES
from skfort.entities._tokens import FlatSpans, TokenizedText

EVERY_BREAK = "*"

_UNSPACED, _CAPITAL = f"[{UNSPACED_RANGES}]", "[A-Z]"
_LETTER = rf"[^\W\d_A-Z{UNSPACED_RANGES}]"
_CLASSES = (_UNSPACED, r"\d", _CAPITAL, _LETTER)
# A rule is learnt if this share of the places where it applies are span boundaries...
_LEAST_PRECISION = 0.1
# ...or if this share of the spans need it. The tagger sorts out the needless cuts.
_COMMON_SHARE, _FEWEST_USES = 0.03, 3


def _between_classes(before: str, after: str) -> str | None:
    """Return a rule for the gap between two kinds of character, if they differ."""
    left, right = (
        next((kind for kind in _CLASSES if re.match(kind, character)), None)
        for character in (before[-1], after[0])
    )
    if not right:
        return f"(?<=.)(?={re.escape(after[0])})"
    if not left:
        return f"(?<={re.escape(before[-1])})(?=.)"
    if (left, right) == (_CAPITAL, _LETTER) or left == right != _UNSPACED:
        return None
    return f"(?<={left})(?={right})"


def _before_ending(before: str, after: str) -> str:
    return f"(?<=.)(?={re.escape(after)}$)"


def _after_beginning(before: str, after: str) -> str:
    return f"(?<=^{re.escape(before)})(?=.)"


def learn_cuts(text: TokenizedText, spans: FlatSpans) -> list[str]:
    """Return regular expressions for the gaps inside tokens at which spans end."""
    edges = np.unique([spans.starts, spans.ends])
    places = text.ends.searchsorted(edges, "right").clip(max=len(text.tokens) - 1)
    gaps = [
        (text.tokens[token][:at], text.tokens[token][at:])
        for token, at in zip(places, edges - text.starts[places], strict=True)
        if 0 < at < len(text.tokens[token]) == text.ends[token] - text.starts[token]
    ]
    if not gaps:
        return []
    lines, rules = "\n" + "\n".join(text.tokens) + "\n", []
    many = max(_FEWEST_USES, _COMMON_SHARE * len(spans.labels))
    # The most general kind of rule comes first, and the next sees what is left.
    for rule_for in (_between_classes, _before_ending, _after_beginning):
        uses = defaultdict(list)
        for gap in gaps:
            uses[rule_for(*gap)].append(gap)
        gaps = uses.pop(None, [])
        for rule, used in uses.items():
            # One span that ends among letters is more likely a slip of the mouse.
            if len(used) == 1 and rule_for is not _between_classes:
                gaps += used
                continue
            before, after = used[0]
            if rule_for is _before_ending:
                n_places = lines.count(f"{after}\n") - lines.count(f"\n{after}\n")
            elif rule_for is _after_beginning:
                n_places = lines.count(f"\n{before}") - lines.count(f"\n{before}\n")
            else:
                n_places = len(re.findall(str(rule), lines))
            if len(used) >= min(many, _LEAST_PRECISION * n_places):
                rules.append(str(rule))
            else:
                gaps += used
    return rules


def crossed_breaks(text: TokenizedText, spans: FlatSpans) -> np.ndarray:
    """Return the sentence breaks that lie inside a span."""
    firsts, stops = (np.sort(ends) for ends in text.covering_tokens(spans))
    breaks = text.inner_breaks
    return breaks[firsts.searchsorted(breaks) > stops.searchsorted(breaks, "right")]


def _endings(text: TokenizedText, breaks: np.ndarray) -> list[str]:
    """Return the last two tokens before each break."""
    return [" ".join(text.tokens[max(at - 2, 0) : at]) for at in breaks.tolist()]


def learn_joins(text: TokenizedText, spans: FlatSpans) -> list[str]:
    """Return the endings after which a sentence mostly goes on, or `EVERY_BREAK`."""
    crossed = Counter(_endings(text, crossed_breaks(text, spans)))
    if not crossed:
        return []
    if len(crossed) >= max(_FEWEST_USES, _COMMON_SHARE * len(spans.labels)):
        return [EVERY_BREAK]
    seen = Counter(_endings(text, text.inner_breaks))
    return [ending for ending, count in crossed.items() if 2 * count >= seen[ending]]


def join_sentences(text: TokenizedText, endings: list[str]) -> TokenizedText:
    """Join each sentence that has one of `endings` to the next."""
    if not endings:
        return text
    breaks = text.inner_breaks
    if endings != [EVERY_BREAK]:
        known = set(endings)
        breaks = breaks[[ending in known for ending in _endings(text, breaks)]]
    return text.join(breaks)
