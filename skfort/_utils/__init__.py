"""Plumbing that every package shares, and that knows nothing about tagging."""

from skfort._utils._arrays import factorize, pack_strings, unpack_strings
from skfort._utils._collector import collector_paused
from skfort._utils._devices import check_device, has_fast_bfloat16
from skfort._utils._errors import InputError, InputWarning, Option, PythonOnly
from skfort._utils._kinds import (
    Samples,
    Table,
    as_pandas,
    count_samples,
    is_spacy_text,
    materialize,
    sample_kind,
    without_domains,
)
from skfort._utils._optional import require
from skfort._utils._parameters import (
    AnyCase,
    BelowOne,
    Checked,
    NonNegative,
    NonNegativeInt,
    ParameterError,
    Positive,
    PositiveInt,
    Probability,
    RandomSeed,
    Range,
    as_list,
    check_parameters,
    checked,
)
from skfort._utils._progress import progress
from skfort._utils._routing import (
    address_fit_params,
    final_estimator,
    fit_weighted,
    is_pipeline,
    last_step,
    weight_keyword,
)
