import os
from pathlib import Path
from string import ascii_letters, digits, punctuation

import pytest
from hypothesis import settings

WORDS = ["the", "cat", "dog", "sat", "on", "a", "mat", "ran"]
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "max_position_embeddings": 24,
    "initializer_range": 0.1,
}
T5_SIZES = {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 3, "num_heads": 2}

# No deadline: the first example of a test may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora."""
    if not os.environ.get("SKFORT_DATA"):
        pytest.skip("needs real corpora: set SKFORT_DATA to their folder")
    return Path(os.environ["SKFORT_DATA"]).resolve()


def _tokenizer(family):
    """The kind of tokenizer that the family has: bytes, unigrams or WordPiece."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    specials = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    names = ["cls_token", "pad_token", "sep_token", "unk_token"]
    roles = dict(zip(names, specials, strict=True))
    if family in ("roberta", "gpt2"):
        pieces = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt"]
        numbers = {piece: number for number, piece in enumerate(pieces)}
        core = Tokenizer(models.BPE(numbers, [("Ġ", "t")]))
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    elif family == "xlm-roberta":
        pieces = [*specials, "▁", *ascii_letters, *punctuation]
        core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 3))
        core.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        letters = sorted(set(ascii_letters + digits + punctuation) - set(WORDS))
        pieces = [*specials, *WORDS, *letters, *("##" + c for c in [*letters, "a"])]
        numbers = {piece: number for number, piece in enumerate(pieces)}
        core = Tokenizer(models.WordPiece(numbers, unk_token="[UNK]"))
        core.normalizer = normalizers.BertNormalizer(lowercase=False)
        core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if family != "gpt2":
        core.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
        )
    return PreTrainedTokenizerFast(tokenizer_object=core, **roles)


@pytest.fixture(scope="session")
def save_encoder():
    """A function that writes a tiny random model and its tokenizer to a folder."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")

    def save(folder, family="bert", seed=0, **sizes):
        tokenizer = _tokenizer(family)
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            pad_token_id=1,
            bos_token_id=0,
            eos_token_id=2,
            **(T5_SIZES if family == "t5" else SIZES) | sizes,
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            transformers.AutoModel.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def tiny_encoder(save_encoder, tmp_path_factory):
    """The folder of a random BERT: 3 layers, 32 dimensions and 24 positions."""
    return save_encoder(tmp_path_factory.mktemp("bert"))
