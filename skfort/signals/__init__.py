"""By-products of writing and reading, turned into labels.

Each kind of by-product has a folder: ``_timing`` for keystrokes and gaze, ``_distant``
for mark-up, word lists and linked pages, ``_rules`` for gazetteers and patterns, and
``_annotators`` for several annotations of one text. A labeler is a transformer that
writes ``extras["label"]``. The readers of these by-products' files are in `skfort.io`.
"""

from skfort.signals._annotators._aggregation import MajorityVote
from skfort.signals._annotators._agreement import Agreement, agreement
from skfort.signals._annotators._dawid_skene import DawidSkene
from skfort.signals._annotators._label_model._model import LabelModel
from skfort.signals._annotators._merge import merge_annotations, read_annotations
from skfort.signals._distant._dictionary import DictionaryLabeler
from skfort.signals._distant._markup import MarkupBrackets, MarkupLabeler
from skfort.signals._distant._projection import ProjectionLabeler
from skfort.signals._parallel._aligner import WordAligner, check_pairs
from skfort.signals._parallel._projection import (
    Categories,
    Projection,
    has_letters,
    project_tags,
)
from skfort.signals._rules._annotator import SourceAnnotator
from skfort.signals._rules._features import SourceFeatures
from skfort.signals._rules._gazetteer import GazetteerLabeler
from skfort.signals._rules._regex import RegexLabeler
from skfort.signals._rules._sources import Sources, SourcesMixin, write_iob2
from skfort.signals._tables import crosstab, shares, sum_by
from skfort.signals._timing._labelers import GazeLabeler, PauseLabeler, TimedWords
from skfort.signals._timing._replay import KeystrokeReplay

__all__ = [
    "Agreement",
    "DawidSkene",
    "DictionaryLabeler",
    "GazeLabeler",
    "GazetteerLabeler",
    "KeystrokeReplay",
    "LabelModel",
    "MajorityVote",
    "MarkupBrackets",
    "MarkupLabeler",
    "PauseLabeler",
    "ProjectionLabeler",
    "RegexLabeler",
    "SourceAnnotator",
    "SourceFeatures",
    "WordAligner",
    "agreement",
    "merge_annotations",
    "read_annotations",
]
