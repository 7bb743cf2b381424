import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort import Sentence
from skfort.datasets import load_sample
from skfort.features import SpellingNormalizer

NEWS = [
    text.split()
    for text in [
        "Smith said , you know , that they do n't go on Friday !",
        "the café is so good , and we are going to god too .",
        "U.S. firms & banks fell 100 points",
    ]
]


def respell(text, training=NEWS, **options):
    normalizer = SpellingNormalizer(**options).fit(training)
    return " ".join(normalizer.transform([text.split()])[0])


@pytest.mark.parametrize(
    ("noisy", "standard"),
    [
        ("fRiDaY friday GOOD", "Friday Friday good"),
        ("sooooo goooood tooooo", "so good too"),
        ("cafe cafe\u0301", "café café"),
        ("dont n’t &amp;", "do n't &"),
        ("u r goin", "you are going"),
        ("!!!!! ]", "! ,"),
    ],
)
def test_noise_is_respelt(noisy, standard):
    assert respell(noisy) == standard


@pytest.mark.parametrize("text", ["zyzzyva", "Banks", "só", "10000", "ppl", "#1"])
def test_a_token_with_no_safe_match_stays(text):
    assert respell(text) == text


def test_the_training_text_stays():
    training = [*NEWS, ["RT", "@a", "@b", ":)", ":(", "#x", "#y"]]
    assert SpellingNormalizer().fit_transform(training).tolist() == training


def test_markup_is_a_word_inside_a_sentence_and_an_aside_at_its_edges():
    tweet = "RT @bo we know @al is #good too #tbt http://t.co/x"
    assert respell(tweet) == ", , we know Smith is good too , ,"
    assert respell(tweet, markup=False) == tweet


def test_markup_takes_after_its_kind_in_the_training_text():
    training = [*NEWS, [":)", "www.example.org"]]
    assert respell("so 😍 XD http://t.co/x", training) == "so :) :) www.example.org"


def test_familiar_markup_is_left_to_the_tagger():
    training = [*NEWS, [f"#topic{number}" for number in range(20)]]
    assert respell("so #london", training) == "so #london"


def test_english_short_forms_leave_other_languages_alone():
    spanish = [["pan", "y", "vino", "why"]]
    assert respell("pan y u vino", spanish) == "pan y u vino"
    assert respell("u", short_forms=False) == "u"


def test_a_lexicon_comes_first_and_ignores_case():
    assert respell("U SO", lexicon={"u": "thou", "So": "very"}) == "thou very"
    with pytest.raises(TypeError, match="lexicon must map"):
        SpellingNormalizer(lexicon={"idk": ["I", "do"]}).fit(NEWS)


def test_facts_survive_and_so_does_pickling():
    normalizer = pickle.loads(pickle.dumps(SpellingNormalizer().fit(NEWS)))
    tweet = Sentence(["u", "gooo"], domain="tweets", extras={"pause": [1, 2]})
    (result,) = normalizer.transform([tweet])
    assert (result, result.domain) == (["you", "go"], "tweets")
    assert (result.extras, tweet) == ({"pause": [1, 2]}, ["u", "gooo"])


SAMPLE = SpellingNormalizer().fit(load_sample()[0])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.text(max_size=5), max_size=4), max_size=4))
def test_each_token_becomes_itself_or_one_word_whatever_the_batch(X):
    together = SAMPLE.transform(X).tolist()
    assert together == [SAMPLE.transform([sentence])[0] for sentence in X]
    for old, new in zip(X, together, strict=True):
        for token, word in zip(old, new, strict=True):
            assert word == token or word in SAMPLE.words_ or "#" + word == token
