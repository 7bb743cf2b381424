"""Run every check, and report all that fail."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from textwrap import shorten
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_checks

from skfort._utils import address_fit_params, last_step
from skfort.corpus import Sentences, TagLists
from skfort.datasets import load_sample
from skfort.testing import _composition, _contract
from skfort.testing._case import TaggerCase

# Those of scikit-learn's checks that do not fit on a numeric matrix.
_SKLEARN_CHECKS = (
    "check_estimator_cloneable",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_estimator_repr",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_mixin_order",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
)
_N_SENTENCES = 40


def check_tagger(
    tagger: BaseEstimator,
    X: Sentences | None = None,
    y: TagLists | None = None,
    *,
    params: Mapping[str, Any] | None = None,
) -> None:
    """Check that a tagger keeps skfort's contract and works with scikit-learn.

    scikit-learn's ``check_estimator`` skips nearly everything for an estimator that
    takes no numeric matrix. This runs the eleven of its checks that apply, and then
    fits copies of the tagger about 70 times on a small corpus: with ragged, equally
    long, empty and one-token sentences, partial tags and weights; through pickling,
    saving and cloning; from several threads; and inside pipelines, searches and
    cross-validation, with metadata routing off and on.

    Parameters
    ----------
    tagger : estimator or Pipeline
        The tagger to check, which is not changed. If it learns without tags, its
        estimator tags must say so, with ``target_tags.required = False``.
    X, y : sentences and their tags, default=None
        A few dozen sentences that suit the tagger. None means 40 of those of
        `skfort.datasets.load_sample`, with parts of speech. With span tags, a
        tagger that sets ``scheme_`` must predict spans that are valid in it.
    params : mapping, default=None
        Side data for every fit, such as ``{"target": SideData(...)}``.

    Raises
    ------
    AssertionError
        Listing each check that failed, and why.

    Examples
    --------
    >>> from skfort.taggers import MostFrequentTagger
    >>> check_tagger(MostFrequentTagger())
    """
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, or neither: scoring needs the tags.")
    if X is None:
        X, y = (
            rows[:: max(1, len(rows) // _N_SENTENCES)][:_N_SENTENCES]
            for rows in load_sample()
        )
    params = params or {}
    for name, value in params.items():
        if not address_fit_params(tagger, {name: value}):
            raise ValueError(f"The tagger's fit does not take {name!r}.")
    failures = {}
    for name, routing, check in _checks(TaggerCase(tagger, X, y, params)):
        try:
            with config_context(enable_metadata_routing=routing):
                check()
        except Exception as error:
            failures[f"{name} (routing on)" if routing else name] = error
    if failures:
        reasons = "".join(
            f"\n- {name}: {type(error).__name__}: {shorten(str(error), 300)}"
            for name, error in failures.items()
        )
        raise AssertionError(
            f"{type(tagger).__name__} failed {len(failures)} of the checks:{reasons}"
        ) from next(iter(failures.values()))


def _checks(case: TaggerCase) -> Iterator[tuple[str, bool, Callable[[], None]]]:
    """Yield each check's name, its routing mode, and the call that runs it."""
    _, final = last_step(case.tagger)
    for name in _SKLEARN_CHECKS:
        check = getattr(estimator_checks, name)
        yield name, False, partial(check, type(final).__name__, final)
    for module, routing in (
        (_contract, False),
        (_composition, False),
        (_composition, True),
    ):
        for name, check in vars(module).items():
            if name.startswith("check_"):
                yield name, routing, partial(check, case)
