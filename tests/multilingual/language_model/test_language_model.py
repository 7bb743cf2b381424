import pickle
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold

from skfort import Sentence
from skfort.multilingual import KneserNeyLM, UniversalPriorLM
from skfort.multilingual._language_model._text import (
    ALLOWED,
    END,
    NEXT_STATE,
    Utf8Texts,
)

torch = pytest.importorskip("torch")

LETTERS = {
    "eng": ("ptk", "ae"),
    "deu": ("bdg", "oü"),
    "fin": ("mnl", "ai"),
    "wol": ("ŋsr", "ëu"),
    "rus": ("джз", "ия"),
}
TYPOLOGY = pd.DataFrame(np.eye(5) + 0.1, list(LETTERS))
VARIANTS = {
    "bare": {},
    "concatenation": {"typology": TYPOLOGY},
    "hypernetwork": {"typology": TYPOLOGY, "conditioning": "hypernetwork"},
}


def text(language, n_sentences, seed=0):
    """Words of two open syllables, in the language's own letters."""
    random = np.random.default_rng(seed)

    def word():
        return "".join(random.choice(list(kind)) for kind in LETTERS[language] * 2)

    return [
        Sentence([word() for _ in range(random.integers(1, 4))], language=language)
        for _ in range(n_sentences)
    ]


SEEN = text("eng", 80) + text("deu", 80) + text("fin", 80)


@pytest.fixture(scope="module", params=["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def small(request):
    def make(**parameters):
        usual = {
            "hidden_size": 24,
            "embedding_size": 8,
            "batch_bytes": 256,
            "max_epochs": 10,
            "learning_rate": 0.03,
            "reletter": 0.1,
            "adapt_epochs": 40,
            "adapt_learning_rate": 0.03,
            "adapt_dropout": 0.1,
            "prior_strength": 100,
            "prior_variance": 1,
            "device": request.param,
        }
        return UniversalPriorLM(**usual | parameters)

    return make


@pytest.fixture(scope="module")
def model(small):
    return small().fit(SEEN)


@pytest.fixture(scope="module")
def adapted(model):
    return model.adapt(text("wol", 30))


def test_the_automaton_accepts_exactly_utf8():
    paths = np.zeros(len(ALLOWED), np.int64)
    paths[0], n_accepted = 1, 0
    for _ in range(4):
        paths = sum(
            n * np.bincount(row[row >= 0], minlength=len(paths))
            for n, row in zip(paths, NEXT_STATE, strict=True)
        )
        n_accepted, paths[0] = n_accepted + paths[0], 0
    characters = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
    assert (n_accepted, paths.sum()) == (len(characters) + 1, 0)
    rows = np.array([c.encode() for c in characters], "S4").view(np.uint8)
    states = np.zeros(len(characters), int)
    for column in rows.reshape(-1, 4).T:
        states = NEXT_STATE[states, column]
        assert states.min() >= 0
    assert NEXT_STATE[0, END] == 0


def chance_of_each_next(model, prefix, characters):
    """Return the probabilities of some characters after a prefix, then of its end."""
    texts = [*(prefix + character for character in characters), prefix]
    values = model._log_probabilities(texts, [None] * len(texts))
    return np.exp(
        values[
            np.cumsum([len(t) + 1 for t in texts])
            - 2
            + (np.arange(len(texts)) == len(characters))
        ]
    )


def test_all_of_unicode_and_the_end_sum_to_one(small):
    # A barely trained net, so that every range of Unicode has a share that matters.
    tiny = small(hidden_size=2, embedding_size=2, max_epochs=1, adapt_epochs=1)
    mixed = tiny.fit(SEEN[:3]).adapt(text("wol", 5))
    basic = [chr(c) for c in range(0x10000) if not 0xD800 <= c < 0xE000]
    chances = chance_of_each_next(mixed, "ŋ", basic)
    # The other million characters are estimated from every 61st.
    others = [chr(c) for c in range(0x10000, 0x110000, 61)]
    rest = 61 * chance_of_each_next(mixed, "ŋ", others)[:-1].sum()
    assert chances.min() > 0
    assert rest > 0.005
    assert chances.sum() + rest == pytest.approx(1, abs=1e-4)


def plain_kneser_ney(texts, order, discount):
    """Return the textbook recursion, with an ASCII character's share as its base."""
    counts = defaultdict(Counter)
    for line in texts:
        line = "^" * (order - 1) + line + "$"
        for stop in range(order - 1, len(line)):
            counts[line[stop - order + 1 : stop]][line[stop]] += 1
    for length in range(order - 1, 0, -1):
        for context in [c for c in counts if len(c) == length]:
            counts[context[1:]].update(counts[context].keys())

    def chance(context, character):
        lower = chance(context[1:], character) if context else 1 / ALLOWED[0].sum()
        if not (after := counts.get(context)):
            return lower
        kept = max(after[character] - discount, 0)
        return (kept + discount * len(after) * lower) / after.total()

    return chance


@pytest.mark.parametrize("order", [1, 2, 6])
def test_kneser_ney_follows_the_textbook(order):
    train, test = text("eng", 40), [*text("eng", 9, seed=1), [], ["zap", "q"]]
    chance = plain_kneser_ney(map(" ".join, train), order, 0.6)
    expected = []
    for sentence in test:
        line = "^" * (order - 1) + " ".join(sentence) + "$"
        grams = [line[i : i + order] for i in range(len(line) - order + 1)]
        expected.append(sum(np.log(chance(g[:-1], g[-1])) for g in grams))
    found = KneserNeyLM(order, 0.6).fit(train).score_samples(test)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("kind", ["ngram", "mixture"])
def test_samples_follow_the_scores(kind, adapted):
    model = adapted if kind == "mixture" else KneserNeyLM(3).fit(text("wol", 30))
    drawn = Counter(" ".join(s) for s in model.sample(2000, max_length=2))
    assert max(map(len, drawn)) == 2
    for start, count in drawn.most_common(6):
        chance = np.exp(model._log_probabilities([start], [None])[:2].sum())
        assert abs(count - 2000 * chance) < 4 * np.sqrt(2000 * chance)


def test_samples_repeat_and_carry_their_language(adapted):
    sentences = adapted.sample(5)
    assert sentences == adapted.sample(5) != adapted.sample(5, random_state=1)
    assert {sentence.language for sentence in sentences} == {"wol"}


def test_samples_have_no_blank_token(model):
    spaced = [["a", "", "\n", "b"]] * 9
    for writer in (KneserNeyLM().fit(spaced), model.adapt(spaced, adapt_epochs=1)):
        tokens = [token for sentence in writer.sample(20) for token in sentence]
        assert "b" in tokens
        assert all(token.split() == [token] for token in tokens)


def test_scores_count_characters_spaces_and_ends(adapted):
    X = [["ŋë", "犬😀"], []]
    bits = -adapted.score_samples(X).sum() / np.log(2) / 7
    assert adapted.bits_per_character(X) == pytest.approx(bits)
    assert adapted.score(X) == pytest.approx(-bits)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("precision", "error"), [("float32", 1e-4), ("bfloat16", 0.03)]
)
def test_the_fisher_equals_a_loop_over_sentences(small, variant, precision, error):
    X = text("eng", 5) + text("deu", 4) + [Sentence([], language="eng")]
    model = small(
        n_layers=2, max_epochs=2, precision=precision, **VARIANTS[variant]
    ).fit(X)
    module = deepcopy(model.module_).cpu()
    expected = dict.fromkeys(model.weights_, 0.0)
    for sentence in X:
        encoded = Utf8Texts.of([" ".join(sentence)])
        batch, _ = model._padder([sentence.language]).batch(encoded, np.array([0]))
        gradients = torch.autograd.grad(
            module(batch).sum(), list(module.parameters()), materialize_grads=True
        )
        for (name, _), gradient in zip(
            module.named_parameters(), gradients, strict=True
        ):
            expected[name] += gradient.numpy(force=True) ** 2 / len(X)
    for name, values in expected.items():
        assert values.any() or not values.size
        assert abs(model.fisher_[name] - values).sum() <= error * values.sum()


def test_adapting_maximises_the_posterior(model):
    X = text("wol", 8)
    posterior = model.adapt(
        X,
        prior_variance=0.02,
        adapt_dropout=0,
        adapt_epochs=400,
        adapt_learning_rate=0.01,
    )
    module = deepcopy(posterior.module_).cpu()
    encoded = Utf8Texts.of([" ".join(sentence) for sentence in X])
    batch, _ = posterior._padder(["wol"] * 8).batch(encoded, np.arange(8))
    module(batch).sum().backward()
    for name in ("output", "layers.0"):
        precision = 1 / 0.02 + model.prior_strength * model.fisher_[name]
        pull = precision * (posterior.weights_[name] - model.weights_[name])
        push = module.get_parameter(name).grad.numpy()
        assert np.linalg.norm(push - pull) < 0.1 * np.linalg.norm(push)


@pytest.mark.parametrize("prior", ["universal", "fine-tuning", "uninformative"])
def test_adapting_learns_a_new_script_and_leaves_the_original(model, prior):
    before, X = pickle.dumps(model), text("rus", 30, seed=1)
    new = model.adapt(text("rus", 30), prior=prior, ngram_weight=0)
    assert new.bits_per_character(X) < model.bits_per_character(X) / 2
    assert pickle.dumps(model) == before


def test_the_uninformative_prior_owes_nothing_to_the_fit(model, small):
    other = small(max_epochs=1).fit(text("rus", 5))
    X = text("wol", 10)
    a, b = (m.adapt(X, prior="uninformative", adapt_epochs=3) for m in (model, other))
    np.testing.assert_allclose(a.score_samples(X), b.score_samples(X), rtol=1e-4)


def test_updating_keeps_an_earlier_language(adapted):
    X = text("wol", 30, seed=1)

    def bits(**parameters):
        later = adapted.adapt(text("rus", 30), ngram_weight=0, **parameters)
        return later.bits_per_character(X)

    assert bits() < min(bits(retention=0), bits(prior="fine-tuning")) - 0.5


def test_adapting_twice_to_a_language_counts_both_texts(adapted):
    more = text("wol", 10, seed=2)
    twice = adapted.adapt([s.replace(language="wo") for s in more], adapt_epochs=1)
    assert twice.adapted_languages_ == ["wol"]
    both = clone(twice.ngrams_[0]).fit(text("wol", 30) + more)
    assert twice.ngrams_[0].score(more) == pytest.approx(both.score(more))


def test_ngrams_serve_only_their_own_language(adapted):
    alone = deepcopy(adapted).set_params(ngram_weight=0)
    X = text("wol", 1) + text("eng", 1)
    own, other = adapted.score_samples(X) - alone.score_samples(X)
    assert own != 0 == other
    assert adapted.score([list(X[0])]) == adapted.score(X[:1])


def test_a_language_that_was_adapted_to_unnamed_may_be_scored_by_name(model):
    unnamed, X = model.adapt(list(map(list, text("wol", 5)))), text("wol", 2, seed=1)
    assert unnamed.score(X) == unnamed.score(list(map(list, X)))


@pytest.mark.parametrize("variant", ["concatenation", "hypernetwork"])
def test_typology_tells_the_language(small, variant):
    model = small(**VARIANTS[variant]).fit(SEEN)
    X = text("eng", 30, seed=1)
    assert model.score(X) > model.score([s.replace(language="de") for s in X]) + 0.2
    starts = ["".join(sentence)[:1] for sentence in model.sample(40, language="de")]
    assert sum(start in tuple("bdg") for start in starts) > 25
    X = text("wol", 20)
    assert model.adapt(X).score(X) > model.score(X)
    with pytest.raises(ValueError, match="needs a language"):
        model.score([["pa"]])
    with pytest.raises(ValueError, match=r"no row.*zho"):
        model.score([Sentence(["pa"], language="zh")])


def test_relettering_readies_the_model_for_unseen_languages(small):
    X = text("wol", 30)
    assert small(reletter=0.5).fit(SEEN).score(X) > small(reletter=0).fit(SEEN).score(X)


def test_a_score_does_not_depend_on_the_batch_or_thread(adapted):
    X = text("wol", 6, seed=3) + text("eng", 3) + [["a" * 100]]
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda s: adapted.score_samples([s])[0], X))
    np.testing.assert_allclose(adapted.score_samples(X), alone, rtol=1e-3)


def test_a_fit_repeats_and_leaves_global_randomness_alone(small):
    state = torch.get_rng_state()
    a, b = (small(max_epochs=1, dropout=0.2).fit(SEEN) for _ in range(2))
    assert a.score(SEEN) == pytest.approx(b.score(SEEN), rel=1e-4)
    assert torch.equal(state, torch.get_rng_state())


def test_a_pickled_model_scores_and_adapts_alike(adapted):
    data, X = pickle.dumps(adapted), text("rus", 5)
    assert b"torch" not in data
    assert b"Sentence" not in data
    a, b = (m.adapt(X, adapt_epochs=2) for m in (adapted, pickle.loads(data)))
    assert a.score(X) == pytest.approx(b.score(X), rel=1e-4)


def test_a_search_holds_out_whole_languages(small):
    def few_shot(model, X, y=None):
        return model.adapt(X[:20]).score(X[20:])

    search = GridSearchCV(
        small(max_epochs=2, ngram_weight=0),
        {"adapt_epochs": np.array([1, 20])},
        scoring=few_shot,
        cv=GroupKFold(3),
        error_score="raise",
    ).fit(SEEN, groups=[sentence.language for sentence in SEEN])
    assert search.best_params_ == {"adapt_epochs": 20}


def test_a_frame_is_read_like_sentences(adapted):
    X = text("wol", 2) + text("eng", 2)
    frame = pd.DataFrame({"tokens": map(list, X), "language": ["wo", None, "en", "en"]})
    assert adapted.score(frame) == adapted.score(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no sentence"),
        (["not split"], "not a list of tokens"),
        ([["a"], ["b\udc80"]], "Sentence 1 .* not a character"),
        ([["a" * 20_001]], "limit is 20,000"),
    ],
)
def test_bad_text_is_refused(model, X, message):
    for call in (UniversalPriorLM().fit, KneserNeyLM().fit, model.adapt, model.score):
        with pytest.raises((TypeError, ValueError), match=message):
            call(X)


@pytest.mark.parametrize(
    "parameters",
    [{"prior": "flat"}, {"ngram_weight": 1}, {"prior_variance": 0}, {"hidden_size": 9}],
)
def test_bad_parameters_of_adapt_are_named(model, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        model.adapt(SEEN, **parameters)


def test_an_unfitted_model_says_so():
    model = UniversalPriorLM()
    for call in (model.adapt, model.score, KneserNeyLM().score):
        with pytest.raises(NotFittedError):
            call(SEEN)
