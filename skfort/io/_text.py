"""Raw text as sentences of tokens that know their offsets in it."""

import re
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from skfort._utils import collector_paused
from skfort.corpus import FACTS, Sentence, TextSource, batches, flatten, offsets_of
from skfort.io._files import FilePath, decoding, open_bytes
from skfort.io._splitter import INVISIBLE, splitter_for, visible

_BATCH_CHARACTERS = 1 << 20
_BLANK_LINE = re.compile(r"\n\s*\n")


class LocatedTokens(NamedTuple):
    """The tokens of some documents, with their offsets in the documents end to end."""

    tokens: list[str]
    starts: np.ndarray
    ends: np.ndarray
    sentence_offsets: np.ndarray


def split_text(
    text: str,
    *,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
) -> list[Sentence]:
    """Split raw text into sentences of tokens, ready for a tagger.

    A blank line always ends a sentence, and a single line end never does. URLs,
    addresses, @mentions, hashtags and common emoticons stay whole. Chinese,
    Japanese, Thai, Khmer, Lao and Burmese are cut by dictionary. Needs the
    ``[text]`` extra.

    Parameters
    ----------
    text : str
        One or more paragraphs.
    domain, language, task : str, default=None
        Stored on each sentence. If `language` is an ISO 639 code, it also selects the
        rules for abbreviations, clitics and hyphens. The default is English.

    Returns
    -------
    list of Sentence
        The sentences, in order. Each has `text` as its ``document``, and its tokens'
        ``offsets`` in it.

    See Also
    --------
    read_text : The same for a file.

    Examples
    --------
    >>> split_text("Dr. Who isn't\\nhere. Ask @tardis!")
    [Sentence(['Dr.', 'Who', 'is', "n't", 'here', '.']),
     Sentence(['Ask', '@tardis', '!'])]
    >>> split_text("Ann  left.")[0].offsets
    [(0, 3), (5, 9), (9, 10)]
    """
    if not isinstance(text, str):
        raise TypeError(
            f"split_text takes one string, not a {type(text).__name__}. For a file, "
            "use read_text."
        )
    return split_documents([text], domain=domain, language=language, task=task)[0]


@collector_paused()
def split_documents(documents: list[str], **facts: str | None) -> list[list[Sentence]]:
    """Return each document's sentences. A `Document`'s own facts override `facts`."""
    tokens, starts, ends, offsets = locate_tokens(documents, facts.get("language"))
    document_offsets = offsets_of(documents)
    owners = document_offsets.searchsorted(starts, "right") - 1
    bounds = (np.array([starts, ends]) - document_offsets[owners]).T
    known = [
        {fact: getattr(document, fact, None) or facts.get(fact) for fact in FACTS}
        for document in documents
    ]
    results: list[list[Sentence]] = [[] for _ in documents]
    edges, identities = offsets.tolist(), [object() for _ in documents]
    for row, first, stop in zip(
        owners[offsets[:-1]].tolist(), edges, edges[1:], strict=False
    ):
        source = TextSource(documents[row], bounds[first:stop], identities[row])
        results[row].append(Sentence(tokens[first:stop], source=source, **known[row]))
    return results


def locate_tokens(documents: list[str], language: str | None) -> LocatedTokens:
    """Split documents, by the rules of `language` unless they have their own."""
    sentences: list[list[str]] = []
    for own, run in groupby(documents, lambda text: getattr(text, "language", None)):
        split, texts = splitter_for(own or language), list(run)
        for part in batches(offsets_of(texts), _BATCH_CHARACTERS):
            sentences += split(flatten(map(_paragraphs, texts[part])))
    # The tokens hold exactly the documents' visible characters, in order.
    encoded = "".join(documents).encode("utf-32-le", "surrogatepass")
    (places,) = _in_tokens().take(np.frombuffer(encoded, "<u4"), mode="clip").nonzero()
    tokens = flatten(sentences)
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    stops = lengths.cumsum()
    return LocatedTokens(
        tokens, places[stops - lengths], places[stops - 1] + 1, offsets_of(sentences)
    )


def as_written(sentence: list[str], tokens: list[str]) -> str:
    """Return a sentence's raw text if that spells `tokens`, or else these with spaces.

    The raw text is known from the splitter, or from a ``# text`` comment.
    """
    source, text = getattr(sentence, "source", None), None
    if isinstance(source, TextSource) and len(source.bounds):
        text = source.document[source.bounds[0, 0] : source.bounds[-1, 1]]
    elif isinstance(sentence, Sentence):
        text = sentence.meta.get("text")
    if isinstance(text, str):
        text = text if text.isprintable() else visible(text)
        if "".join(text.split()) == "".join(tokens):
            return text
    return " ".join(tokens)


def _paragraphs(text: str) -> list[str]:
    if text.isprintable():
        return [text]
    return _BLANK_LINE.split("\n".join(text.replace("\u2029", "\n\n").splitlines()))


@cache
def _in_tokens() -> np.ndarray:
    """Return whether each code point up to U+FFFF ends up in a token."""
    characters = "".join(map(chr, range(0x10000)))
    kept = np.ones(len(characters), bool)
    dropped = re.finditer(rf"[\s\u200b]|{INVISIBLE.pattern}", characters)
    kept[[found.start() for found in dropped]] = False
    return kept


def read_text(
    path: FilePath,
    *,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
    encoding: str = "utf-8",
) -> list[Sentence]:
    """Read a file of raw text, and split it as `split_text` does.

    Parameters
    ----------
    path : str or path
        The file. It is decompressed if its name ends in ``.gz``.
    domain, language, task : str, default=None
        As in `split_text`.
    encoding : str, default="utf-8"
        The file's text encoding.

    Returns
    -------
    list of Sentence
        The sentences, in order. Their ``offsets`` count the file's characters, of
        which ``\\r\\n`` is two and a byte order mark is none.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "note.txt"
    >>> _ = path.write_text("A title\\n\\nIt rains.")
    >>> read_text(path)
    [Sentence(['A', 'title']), Sentence(['It', 'rains', '.'])]
    """
    with open_bytes(path) as file, decoding(path, encoding) as codec:
        text = file.read().decode(codec)
    return split_text(text, domain=domain, language=language, task=task)
