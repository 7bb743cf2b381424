import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skfort import CRFTagger, Sentence, load, save
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures
from skfort.features._encoder import _network
from skfort.features._encoder._subwords import windows
from skfort.features._encoder._transformer import _PROBE
from skfort.testing import check_tagger

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXT = [
    ["the", "cats", "sat"],
    ["a", "dog", "ran", "!"],
    ["mats"],
    ["a", "cats", "ran"],
]


def raw(folder, **options):
    options = {"standardize": False, "precision": "float32", **options}
    return EncoderFeatures(folder, **options)


def plain_loop(folder, sentences, layers, pool=lambda states: states.mean(0)):
    """Word vectors from the joined text, with each subword placed by its offsets."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, add_prefix_space=True
    )
    model = transformers.AutoModel.from_pretrained(folder)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    vectors = []
    for words in sentences:
        inputs = tokenizer(" ".join(words), return_tensors="pt")
        states = model(inputs["input_ids"], output_hidden_states=True).hidden_states
        mean = np.mean([states[layer][0].detach().numpy() for layer in layers], axis=0)
        stops = np.cumsum([len(word) + 1 for word in words]) - 1
        starts = np.array([start for start, _ in inputs.encodings[0].offsets])
        owners = np.searchsorted(stops, starts, side="right")
        owners[[index is None for index in inputs.sequence_ids()]] = -1
        vectors += [pool(mean[owners == word]) for word in range(len(words))]
    return np.array(vectors)


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "albert", "modernbert", "gpt2", "t5"]
)
def test_vectors_equal_a_plain_loop(save_encoder, tmp_path, family):
    save_encoder(tmp_path, family)
    for layers in ([0], [1, 2], [-1]):
        vectors = raw(tmp_path, layers=layers).fit_transform(TEXT).dense
        assert_allclose(vectors, plain_loop(tmp_path, TEXT, layers), atol=1e-4)
    endless = raw(tmp_path).fit_transform([["cats"] * 300])
    assert endless.dense.shape == (300, 32)


def trained_tokenizer(kind):
    """A tokenizer that marks spaces in its own way, whatever add_prefix_space says."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    core = Tokenizer(models.BPE(unk_token="[UNK]"))
    if kind == "bytes":
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    elif kind in ("first", "never", "always"):
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=kind)
    elif kind == "prepend":
        marks = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        core.normalizer = normalizers.Sequence(marks)
        core.pre_tokenizer = pre_tokenizers.Split("▁", "merged_with_next")
    elif kind == "spaces":
        core.pre_tokenizer = pre_tokenizers.Split(" ", "isolated")
    trainer = trainers.BpeTrainer(
        vocab_size=250, special_tokens=["[UNK]"], show_progress=False
    )
    core.train_from_iterator([*map(" ".join, load_sample()[0]), "é"], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, unk_token="[UNK]"
    )


@pytest.fixture
def with_tokenizer(tmp_path):
    def write(tokenizer, family="modernbert"):
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            hidden_size=16,
            intermediate_size=16,
            num_hidden_layers=2,
            num_attention_heads=2,
            pad_token_id=0,
        )
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        return tmp_path

    return write


def ids_read(features, sentences):
    """The ids that reach the model, a sentence at a time."""
    read, embeddings = [], features._load().encoder.network.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, ids: read.append(ids[0])):
        found = []
        for sentence in sentences:
            features.transform([sentence])
            found.append(read[-1][0].tolist())
    return found


@pytest.mark.parametrize(
    "kind", ["bytes", "first", "never", "always", "prepend", "spaces", "byt5"]
)
def test_the_model_reads_the_ids_of_the_joined_text(with_tokenizer, kind):
    is_slow = kind == "byt5"  # Written in Python, and without offsets.
    tokenizer = transformers.ByT5Tokenizer() if is_slow else trained_tokenizer(kind)
    folder = with_tokenizer(tokenizer, "t5" if is_slow else "modernbert")
    features = raw(folder, cache_size=0).fit(TEXT)
    X = [*load_sample()[0][::10], ["the", "the", "New York"]]
    assert ids_read(features, X) == tokenizer([*map(" ".join, X)])["input_ids"]


def test_subwords_that_cross_words_are_refused(with_tokenizer):
    with pytest.raises(ValueError, match="cross from one word to the next"):
        raw(with_tokenizer(trained_tokenizer("across"))).fit(TEXT)


def test_accents_are_composed_for_the_model(with_tokenizer):
    features = raw(with_tokenizer(trained_tokenizer("bytes"))).fit(TEXT)
    composed, apart = (features.transform([[e, e]]) for e in ("\u00e9", "e\u0301"))
    assert_array_equal(composed.dense, apart.dense)
    assert apart.sentences == [["e\u0301", "e\u0301"]]


def test_an_older_file_keeps_the_subwords_that_it_was_fitted_on(with_tokenizer):
    tokenizer = trained_tokenizer("bytes")
    folder = with_tokenizer(tokenizer)
    older, fresh = raw(folder).fit(TEXT), raw(folder).fit(TEXT)
    del older._normalizes_text
    older._probe = older._encode(older._load(), [_PROBE])
    save(older, folder / "older.skops")
    older = load(folder / "older.skops", trusted=[folder])
    unspaced = tokenizer(TEXT, is_split_into_words=True)["input_ids"]
    assert ids_read(older, TEXT) == unspaced
    # The cache must not serve it those vectors.
    assert (
        ids_read(fresh, TEXT[:2]) == tokenizer([*map(" ".join, TEXT[:2])])["input_ids"]
    )


def test_a_model_that_fails_in_bfloat16_runs_in_float32(
    save_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(_network, "has_fast_bfloat16", lambda device: True)
    save_encoder(tmp_path, "deberta")
    options = {"layers": 2, "device": "cpu"}
    vectors = raw(tmp_path, precision="auto", **options).fit_transform(TEXT).dense
    assert_allclose(vectors, plain_loop(tmp_path, TEXT, [2]), atol=1e-5)
    with pytest.raises(ValueError, match=r"DebertaModel.*precision='float32'"):
        raw(tmp_path, precision="bfloat16", **options).fit(TEXT)


def test_a_folder_with_only_t5s_encoder_is_read(save_encoder, tmp_path):
    whole, half = (save_encoder(tmp_path / name, "t5") for name in ("whole", "half"))
    transformers.T5EncoderModel.from_pretrained(whole).save_pretrained(half)
    vectors = raw(half, layers=2).fit_transform(TEXT).dense
    assert_allclose(vectors, plain_loop(whole, TEXT, [2]), atol=1e-4)


def test_a_model_that_merges_positions_is_refused_by_name(tmp_path):
    config = transformers.CanineConfig(
        hidden_size=16, intermediate_size=16, num_hidden_layers=2, num_attention_heads=2
    )
    transformers.CanineModel(config).save_pretrained(tmp_path)
    transformers.CanineTokenizer().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"CanineModel.*one vector for each subword"):
        EncoderFeatures(tmp_path).fit(TEXT)


def test_first_pooling_takes_the_first_subword(tiny_encoder):
    vectors = raw(tiny_encoder, layers=2, pooling="first").fit_transform(TEXT).dense
    expected = plain_loop(tiny_encoder, TEXT, [2], lambda states: states[0])
    assert_allclose(vectors, expected, atol=1e-5)


def test_layers_above_the_highest_are_not_run(tiny_encoder):
    features, ran = raw(tiny_encoder, layers=1, cache_size=0).fit(TEXT), set()
    blocks = list(features._load().encoder.network.encoder.layer)

    def note(module, inputs, output):
        ran.update(i for i, block in enumerate(blocks) if block is module)

    with torch.nn.modules.module.register_module_forward_hook(note):
        features.transform(TEXT)
    assert ran == {0}


def test_a_sentence_does_not_depend_on_its_batch(tiny_encoder):
    X = load_sample()[0][:60]
    features = raw(tiny_encoder, cache_size=0).fit(X)
    alone = np.vstack([features.transform([sentence]).dense for sentence in X])
    assert_allclose(features.transform(X).dense, alone, atol=1e-5)


def test_a_long_sentence_is_read_in_overlapping_windows(tiny_encoder):
    words = np.random.default_rng(0).choice(["cat", "dog", "sat", "on"], 44).tolist()
    vectors = raw(tiny_encoder, layers=2).fit_transform([words, words[::-1]]).dense
    left, middle, right = (
        plain_loop(tiny_encoder, [words[start : start + 22]], [2])
        for start in (0, 11, 22)
    )
    expected = np.vstack([left[:16], middle[5:16], right[5:]])
    assert_allclose(vectors[:44], expected, atol=1e-5)


@pytest.mark.parametrize("room", [1, 2, 7, 22])
def test_windows_give_every_position_context_on_both_sides(room):
    for length in range(1, 100):
        starts, homes = windows(length, room)
        positions, margin = np.arange(length), room // 4
        assert starts[-1] == max(0, length - room)
        assert np.all(positions - starts[homes] >= np.minimum(margin, positions))
        after = starts[homes] + room - 1 - positions
        assert np.all(after >= np.minimum(margin, positions[::-1]))


@pytest.mark.parametrize("dropped", ["", " ", "\u200b", "\x00"])
def test_a_dropped_word_reads_as_an_unknown_one(tiny_encoder, dropped):
    features = raw(tiny_encoder).fit(TEXT)
    expected = plain_loop(tiny_encoder, [["a", "[UNK]", "sat"]], features.layers_)
    assert_allclose(
        features.transform([["a", dropped, "sat"]]).dense, expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("family", "text"), [("bert", "[ SEP ]"), ("xlm-roberta", "[ S E P ]")]
)
def test_a_word_that_spells_a_special_token_is_text(
    save_encoder, tmp_path, family, text
):
    features = raw(save_encoder(tmp_path, family)).fit(TEXT)
    as_written, spaced = features.transform([["[SEP]"], [text]]).dense
    assert_allclose(as_written, spaced, atol=1e-5)


def test_every_word_gets_a_row_and_facts_are_kept(tiny_encoder):
    X = [Sentence(["New York", "x-" * 200, "\ud83d"], language="eng"), [], ["a"]]
    features = EncoderFeatures(tiny_encoder)
    matrix = features.fit_transform(X)
    assert matrix.dense.shape == (4, 32)
    assert matrix.sentences[0].language == "eng"
    assert matrix.feature_names[-1] == "encoder31"
    assert features.transform([[]]).dense.shape == (0, 32)
    assert len(features.transform([])) == 0


def test_standardizing_uses_the_training_words(tiny_encoder):
    plain = raw(tiny_encoder).fit_transform(TEXT).dense
    features = raw(tiny_encoder, standardize=True).fit(TEXT[:2])
    expected = (plain - plain[:7].mean(axis=0)) / plain[:7].std(axis=0)
    assert_allclose(features.transform(TEXT).dense, expected, atol=1e-4)


def test_bfloat16_is_close_and_can_serve_a_float32_fit(tiny_encoder):
    features = raw(tiny_encoder)
    exact = features.fit_transform(TEXT).dense
    reduced = features.set_params(precision="bfloat16").transform(TEXT).dense
    assert 0 < np.abs(reduced - exact).max() < 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device.")
@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-3), ("auto", 0.05)])
def test_cuda_agrees_with_the_cpu(tiny_encoder, precision, error):
    on_gpu = raw(tiny_encoder, precision=precision)
    on_cpu = raw(tiny_encoder, device="cpu").fit_transform(TEXT).dense
    assert_allclose(on_gpu.fit_transform(TEXT).dense, on_cpu, atol=error)
    assert on_gpu._load().encoder.device.type == "cuda"


def test_a_replaced_model_is_noticed(save_encoder, tmp_path):
    folder = save_encoder(tmp_path / "old")
    fitted = raw(folder, layers=2)
    fitted.fit_transform(TEXT)
    shutil.copytree(save_encoder(tmp_path / "new", seed=1), folder, dirs_exist_ok=True)
    refitted = raw(folder, layers=2).fit_transform(TEXT).dense
    assert_allclose(refitted, plain_loop(tmp_path / "new", TEXT, [2]), atol=1e-5)
    with pytest.raises(ValueError, match="no longer gives the vectors"):
        fitted.transform(TEXT)


def test_a_slight_fine_tuning_is_noticed(save_encoder, tmp_path):
    fitted = raw(save_encoder(tmp_path), layers=2).fit(TEXT)
    model = transformers.AutoModel.from_pretrained(tmp_path)
    model.encoder.layer[1].output.LayerNorm.weight.data *= 1.03
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no longer gives the vectors"):
        fitted.transform(TEXT)


def test_a_fitted_transformer_loads_without_torch(tiny_encoder):
    fitted = pickle.dumps(EncoderFeatures(tiny_encoder).fit(TEXT))
    script = (
        "import pickle, sys, scipy.stats; sys.modules['torch'] = None; "
        "pickle.load(sys.stdin.buffer).transform([['a']])"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], input=fitted, capture_output=True
    )
    assert b"comes with skfort's [neural] extra" in run.stderr


def test_loading_leaves_global_state_alone(save_encoder, tmp_path):
    save_encoder(tmp_path)
    headless = transformers.BertModel.from_pretrained(tmp_path, add_pooling_layer=False)
    headless.save_pretrained(tmp_path)
    state, level = torch.get_rng_state(), transformers.logging.get_verbosity()
    EncoderFeatures(tmp_path).fit(TEXT)
    assert torch.equal(torch.get_rng_state(), state)
    assert transformers.logging.get_verbosity() == level


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_models_own_code_is_not_run(save_encoder, tmp_path):
    save_encoder(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    edit_config(tmp_path, model_type="own", auto_map=own)
    with pytest.raises(ValueError, match="custom code"):
        EncoderFeatures(tmp_path).fit(TEXT)
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_refused(save_encoder, tmp_path):
    edit_config(save_encoder(tmp_path), num_hidden_layers=4)
    with pytest.raises(ValueError, match="would be random"):
        EncoderFeatures(tmp_path).fit(TEXT)


def test_a_folder_without_a_tokenizer_is_refused(save_encoder, tmp_path):
    for path in save_encoder(tmp_path).glob("*token*"):
        path.unlink()
    with pytest.raises(ValueError, match="has no tokenizer"):
        EncoderFeatures(tmp_path).fit(TEXT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": 4}, "from 0 to this model's 3"),
        ({"layers": "top"}, "layers must be"),
        ({"layers": []}, "layers must be"),
        ({"pooling": "max"}, "pooling must be"),
        ({"precision": "half"}, "precision must be"),
        ({"device": "cuda:99"}, "cannot use device"),
        ({"cache_size": -1}, "cache_size"),
        ({"model": "./no/such/folder"}, "no folder"),
    ],
)
def test_bad_parameters_are_explained(tiny_encoder, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        EncoderFeatures(tiny_encoder).set_params(**options).fit(TEXT)


def test_a_tagger_on_an_encoder_keeps_the_contract(tiny_encoder):
    check_tagger(CRFTagger(features=EncoderFeatures(tiny_encoder)))
