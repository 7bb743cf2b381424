"""Typological features of languages, and the distances that they give."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import cosine_distances

from skfort._utils import as_list
from skfort.corpus import language_code
from skfort.datasets._registry import fetch_file, find_local, registry


def fetch_uriel() -> pd.DataFrame:
    """Fetch URIEL's 289 binary typological features of 7,970 languages.

    Names start with ``S_`` for syntax, ``P_`` for phonology and ``INV_`` for the
    inventory of sounds. No value is missing, since URIEL predicts what its sources
    lack from similar languages. For most small languages, every value is predicted.

    Credit: Littell et al. (2017), URIEL and lang2vec. Licence: CC BY-SA 4.0.

    Returns
    -------
    DataFrame of 0 and 1
        Indexed by ISO 639-3 code. The code ``"nan"`` is Min Nan, not a missing value.

    See Also
    --------
    language_distances : Compares languages by these features.
    """
    csv = registry("uriel")["uriel"]["files"]["table"]
    if path := find_local(f"uriel/{csv['name']}", csv["sha256"]):
        table = pd.read_csv(path, index_col=0, na_filter=False, low_memory=False)
        table = table.filter(regex="^(S|P|INV)_")
    else:
        path = fetch_file("uriel", "arrays", "uriel")
        with np.load(path, allow_pickle=False) as arrays:
            # The last axis lists the sources, and the predictions are the only one.
            values = arrays["data"][:, :, 0]
            table = pd.DataFrame(values, arrays["langs"], arrays["feats"])
    index = table.index.rename("language")
    return pd.DataFrame(table.to_numpy(np.int8), index, table.columns)


def language_distances(
    typology: pd.DataFrame, languages: Iterable[str]
) -> pd.DataFrame:
    """Return the cosine distance between the features of each pair of languages.

    Parameters
    ----------
    typology : DataFrame
        Numbers, with a row for each language, indexed by ISO 639-3 code. To compare
        syntax alone, pass ``fetch_uriel().filter(regex="^S_")``.
    languages : list of str
        Two- or three-letter codes, or any other labels of `typology`'s rows.

    Returns
    -------
    DataFrame
        Square, and labelled by `languages` as they were given.

    Examples
    --------
    >>> import pandas as pd
    >>> typology = pd.DataFrame([[1, 0], [1, 1], [0, 1]], ["eng", "deu", "tur"])
    >>> language_distances(typology, ["en", "de", "tur"]).round(2)
           en    de   tur
    en   0.00  0.29  1.00
    de   0.29  0.00  0.29
    tur  1.00  0.29  0.00
    """
    if not isinstance(typology, pd.DataFrame) or not typology.index.is_unique:
        raise ValueError(
            "typology must be a DataFrame with one row a language, such as "
            "fetch_uriel() returns."
        )
    names = as_list(languages)
    codes = [name if name in typology.index else language_code(name) for name in names]
    features = typology.reindex(codes).astype(float)
    # The cosine distance is undefined for a row of zeros.
    unusable = features.isna().any(axis=1) | ~features.any(axis=1)
    if unusable.any():
        raise ValueError(
            f"typology has no row, a row with gaps or only zeros for "
            f"{list(features.index[unusable])}. Add their features or leave them out."
        )
    return pd.DataFrame(cosine_distances(features.to_numpy()), names, names)
