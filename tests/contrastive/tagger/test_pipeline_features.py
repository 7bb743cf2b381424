from sklearn.pipeline import make_pipeline

from skfort import ContrastiveTagger, load, save
from skfort.corpus import build_dictionary
from skfort.datasets import load_sample
from skfort.features import DistributionalFeatures, TokenFeatures

X, Y = load_sample()
DICTIONARY = build_dictionary(X[:30], Y[:30])


def tagger(**params):
    return ContrastiveTagger(DICTIONARY, max_iter=2, ngram=2, **params)


def test_the_features_of_an_earlier_step_are_used_and_saved(tmp_path):
    models = [
        make_pipeline(TokenFeatures(suffixes=n), tagger()).fit(X[:50]) for n in (1, 4)
    ]
    assert models[0][-1].loss_curve_ != models[1][-1].loss_curve_
    save(models[0], tmp_path / "model.skops")
    again = load(tmp_path / "model.skops").predict(X[50:60])
    assert again.tolist() == models[0].predict(X[50:60]).tolist()


def test_distributional_features_learn_from_the_running_text():
    forwards, backwards = (
        tagger(features=DistributionalFeatures(), guide=False).fit(text).features_
        for text in (X[:50], [sentence[::-1] for sentence in X[:50]])
    )
    assert abs(
        forwards.transform([["the"]]).to_matrix()
        - backwards.transform([["the"]]).to_matrix()
    ).max()
