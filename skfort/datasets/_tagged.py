"""Public corpora with a tag on every token."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from skfort._utils import ParameterError, as_list, checked
from skfort.corpus import Sentence, flatten
from skfort.datasets._registry import fetch_file, fetch_subset, language_codes, registry
from skfort.io import read_conll, read_conllu

Tagged = tuple[list[Sentence], list[list[Any]]]


def _read(reader: Callable[..., Tagged], paths: list[Path], **options: Any) -> Tagged:
    """Read several files as one corpus, which is English unless `options` say not."""
    parts = [reader(path, **{"language": "eng", **options}) for path in paths]
    y: Any = None if parts[0][1] is None else flatten(y for _, y in parts)
    return flatten(X for X, _ in parts), y


def _read_treebank(
    corpus: str, subset: str, column: Any, extras: str | Iterable[str], **facts: Any
) -> Tagged:
    task = "pos" if column == "upos" else "+".join(as_list(column))
    extras = as_list(extras)
    paths = fetch_subset(corpus, subset)
    return _read(read_conllu, paths, column=column, extras=extras, task=task, **facts)


def list_treebanks() -> dict[str, dict[str, Any]]:
    """Describe the treebanks that `fetch_ud` knows.

    Returns
    -------
    dict
        For each name, its ``language``, ``subsets``, ``licence`` and ``credit``.

    Examples
    --------
    >>> wolof = list_treebanks()["Wolof-WTB"]
    >>> wolof["language"], wolof["subsets"], wolof["licence"]
    ('wol', ['train', 'dev', 'test'], 'CC BY-SA 4.0')
    """
    return {
        corpus.removeprefix("ud/"): {
            "subsets": list(entry["files"]),
            **{fact: entry[fact] for fact in ("language", "licence", "credit")},
        }
        for corpus, entry in registry().items()
        if corpus.startswith("ud/")
    }


def fetch_ud(
    treebank: str,
    subset: str = "train",
    column: str | list[str] = "upos",
    *,
    extras: str | Iterable[str] = (),
) -> Tagged:
    """Fetch a Universal Dependencies treebank.

    Each treebank has its own authors and licence, and some are for non-commercial
    use only: `list_treebanks` gives both.

    Parameters
    ----------
    treebank : str
        A name from `list_treebanks`, such as ``"Hungarian-Szeged"``.
    subset : {"train", "dev", "test", "all"}, default="train"
        Not every treebank has all three parts.
    column : str or list of str, default="upos"
        The CoNLL-U column with the tags.
    extras : str or list of str, default=()
        Further columns for ``Sentence.extras``, such as ``"head"``.

    Returns
    -------
    X : list of Sentence
        The domain is the treebank's name, and the language its ISO 639-3 code.
    y : list of lists of tags
        The tags of each sentence.
    """
    corpus, treebanks = f"ud/{treebank}", list_treebanks()
    if treebank not in treebanks:
        raise ParameterError(
            f"There is no treebank {treebank!r}. Choose from {list(treebanks)}."
        )
    language = treebanks[treebank]["language"]
    return _read_treebank(
        corpus, subset, column, extras, domain=treebank, language=language
    )


def _genre(comments: Mapping[str, str]) -> str:
    return comments["sent_id"].partition("-")[0]


def fetch_ewt(
    subset: str = "train",
    column: str | list[str] = "upos",
    *,
    extras: str | Iterable[str] = (),
) -> Tagged:
    """Fetch the English Web Treebank, with each sentence's genre as its domain.

    The genres are answers, email, newsgroup, reviews and weblog.

    Credit: Silveira, Dozat, Manning and the other contributors to UD English-EWT.
    Licence: CC BY-SA 4.0.

    Parameters
    ----------
    subset : {"train", "dev", "test", "all"}, default="train"
        The part to fetch. "all" joins the parts.
    column : str or list of str, default="upos"
        The CoNLL-U column with the tags. ``"xpos"`` has Penn Treebank tags.
    extras : str or list of str, default=()
        Further columns for ``Sentence.extras``, such as ``"head"``.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    return _read_treebank("ud/English-EWT", subset, column, extras, domain=_genre)


def fetch_tweebank(
    subset: str = "train",
    column: str | list[str] = "upos",
    *,
    extras: str | Iterable[str] = (),
) -> Tagged:
    """Fetch Tweebank v2: English tweets in Universal Dependencies.

    A sentence is a whole tweet, so it can have several roots.

    Credit: Liu, Zhu, Che, Qin, Schneider and Smith (2018). Licence: CC BY-NC-SA 4.0.

    Parameters
    ----------
    subset : {"train", "dev", "test", "all"}, default="train"
        The part to fetch. "all" joins the parts.
    column : str or list of str, default="upos"
        The CoNLL-U column with the tags.
    extras : str or list of str, default=()
        Further columns for ``Sentence.extras``, such as ``"head"``.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    return _read_treebank("tweebank", subset, column, extras, domain="tweets")


def fetch_conll2000(subset: str = "train") -> Tagged:
    """Fetch the CoNLL-2000 chunking corpus: Wall Street Journal text, IOB2 tags.

    ``extras["pos"]`` has the corpus's parts of speech. They are a tagger's output,
    so do not measure a tagger against them.

    Credit: Tjong Kim Sang and Buchholz (2000). No licence is stated: it was made
    public for the shared task, and the text is copyright LDC and Dow Jones.

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        The part to fetch. "all" joins the parts.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    paths = fetch_subset("conll2000", subset)
    return _read(read_conll, paths, extras={"pos": 1}, domain="news", task="chunk")


def fetch_ptb_sample() -> Tagged:
    """Fetch NLTK's sample of the Penn Treebank, with Penn tags and dependency heads.

    ``extras["head"]`` counts words from 1, and is 0 for the root. The sample has no
    official split.

    Credit: Marcus, Santorini and Marcinkiewicz (1993), LDC and the NLTK project.
    Copyright LDC 1995: made available under fair use, for non-commercial use only.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    paths = fetch_subset("ptb-sample", "all")
    return _read(
        read_conll, paths, column=1, extras={"head": 2}, domain="news", task="pos"
    )


def fetch_pmb_ccg(subset: str = "train") -> Tagged:
    """Fetch the CCG supertags of the Parallel Meaning Bank 4.0.0 (English, gold).

    ``extras["semtag"]`` has the semantic tags. Multiword tokens are joined by ``~``.

    Credit: Abzianidze et al. (2017) and van Noord et al. (2018). The repository that
    holds the files is under the MIT licence, and does not state the bank's own terms.

    Parameters
    ----------
    subset : {"train", "dev", "test", "eval", "all"}, default="train"
        The part to fetch. "all" joins the parts.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    paths = fetch_subset("pmb-ccg", subset)
    return _read(
        read_conll, paths, column=4, extras={"semtag": 3}, domain="pmb", task="ccg"
    )


@checked
def fetch_ritter(task: Literal["chunk", "pos", "ner"] = "chunk") -> Tagged:
    """Fetch the tweets of Ritter et al., which have no official split.

    Chunk tags are put in upper case, to match CoNLL-2000. Parts of speech are Penn
    tags, with USR, HT, URL and RT. The three tasks do not line up tweet by tweet,
    and all the tweets of ``"ner"`` are in the training set of WNUT-17.

    Credit: Ritter, Clark, Mausam and Etzioni (2011). Licence: GPL-3.0.

    Parameters
    ----------
    task : {"chunk", "pos", "ner"}, default="chunk"
        Which annotation to fetch: chunks, parts of speech or named entities.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    path = fetch_file("ritter-twitter", task)
    X, y = _read(read_conll, [path], domain="tweets", task=task)
    if task == "chunk":
        y = [[tag.upper() for tag in tags] for tags in y]
    return X, y


def fetch_wnut17(subset: str = "train") -> Tagged:
    """Fetch WNUT-17: rare and emerging named entities in social media, IOB2 tags.

    The domain is ``"social"``.

    Credit: Derczynski, Nichols, van Erp and Limsopatham (2017). Licence: CC BY 4.0.

    Parameters
    ----------
    subset : {"train", "dev", "test", "all"}, default="train"
        The part to fetch. "all" joins the parts.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    paths = fetch_subset("wnut17", subset)
    return _read(read_conll, paths, domain="social", task="ner")


def fetch_ark_twpos(subset: str = "train") -> Tagged:
    """Fetch the ARK tweets, with their 25 one-character parts of speech.

    Credit: Gimpel et al. (2011) and Owoputi et al. (2013). Licence: CC BY 3.0.

    Parameters
    ----------
    subset : {"train", "dev", "test", "daily547", "all"}, default="train"
        The first three split the Oct27 set. Daily547 is a further test set.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    paths = fetch_subset("ark-twpos", subset)
    return _read(read_conll, paths, domain="tweets", task="pos")


def fetch_masakhapos(language: str, subset: str = "train") -> Tagged:
    """Fetch news in an African language, with universal parts of speech.

    Credit: Dione et al. (2023), MasakhaPOS. Licence: CC BY-NC 4.0, and the news
    texts have licences of their own.

    Parameters
    ----------
    language : {"bam", "ibo", "kin", "pcm", "wol", "xho", "yor"}
        Bambara, Igbo, Kinyarwanda, Naija, Wolof, Xhosa or Yoruba.
    subset : {"train", "dev", "test", "all"}, default="train"
        The part to fetch. "all" joins the parts.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of tags
        The tags of each sentence.
    """
    known = [name[-3:] for name in registry() if "masakhapos/" in name]
    [code] = language_codes([language], known, "MasakhaPOS corpus")
    corpus = f"masakhapos/{code}"
    facts = {"language": code, "domain": corpus, "task": "pos"}
    return _read(read_conll, fetch_subset(corpus, subset), **facts)
