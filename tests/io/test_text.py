import gzip
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfort import Document
from skfort.corpus import flatten
from skfort.io import FormatError, read_text, split_documents, split_text


def spaced(text, **facts):
    return [" ".join(sentence) for sentence in split_text(text, **facts)]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("I can't. Ann’s won't!", None, ["I ca n't .", "Ann ’s wo n't !"]),
        ("Gen. Lee met J. R. Smith.", "en", ["Gen. Lee met J. R. Smith ."]),
        ("We need vitamin C.", "en", ["We need vitamin C ."]),
        ("(see http://a.org/b_(c)?D=1).", "en", ["( see http://a.org/b_(c)?D=1 ) ."]),
        ("@a_1: #yay :-) a@b.org...", "en", ["@a_1 : #yay :-) a@b.org ..."]),
        ("#भारत जीता", "hi", ["#भारत जीता"]),
        ("Yes 😀😀. No 😀. Maybe.", "en", ["Yes 😀 😀 .", "No 😀 .", "Maybe ."]),
        ("well-known at 10:30", "en-GB", ["well - known at 10:30"]),
        ("L'homme, peut-être.", "fra", ["L' homme , peut-être ."]),
        ("auto's", "nl", ["auto's"]),
        ("Τι κάνεις; Καλά.", "el", ["Τι κάνεις ;", "Καλά ."]),
        ("我们去北\n京。好。", "zh", ["我们 去 北京 。", "好 。"]),
        ("hy\xadphen\u200bx\xa0y", "my own", ["hyphen x y"]),
        (" \n\n ", None, []),
    ],
)
def test_tokens_and_sentences(text, language, expected):
    assert spaced(text, language=language) == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_a_blank_line_is_a_break(end):
    text = "To the\nKing, etc.\n \t\nand i.e.\n\nNo.\n\nso on".replace("\n", end)
    assert spaced(text) == ["To the King , etc .", "and i.e.", "No .", "so on"]


@settings(derandomize=True, deadline=None)
@given(
    st.text("aB1 .?'’-@#:/\n\u0301😀北。กา\"()"), st.sampled_from(["en", "fr", "zh"])
)
def test_no_character_is_lost_and_nothing_is_empty(text, language):
    sentences = split_text(text, language=language)
    assert "".join(flatten(sentences)) == "".join(text.split())
    assert all(sentence and all(sentence) for sentence in sentences)


def test_a_file_reads_with_its_facts(tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(gzip.compress("\ufeffCafé time.".encode()))
    (sentence,) = read_text(path, language="en", domain="chat", task="pos")
    assert sentence == ["Café", "time", "."]
    assert (sentence.language, sentence.domain, sentence.task) == ("en", "chat", "pos")


def test_wrong_input_is_explained(tmp_path):
    (tmp_path / "a.txt").write_bytes("Café time".encode("cp1252"))
    with pytest.raises(FormatError, match="encoding="):
        read_text(tmp_path / "a.txt")
    with pytest.raises(TypeError, match="read_text"):
        split_text(tmp_path / "a.txt")


@pytest.mark.parametrize(
    "sentences",
    [
        ["行きます。", "「はい」と言った。"],
        ["「行く。」", "『（はい）』と言った。"],
        ["他走了！", "“你好”是问候。"],
        ["他说：“走。”", "《书》很好。"],
        ["他走了。", '"你好"是问候。'],
        ['他说"走。"', "我来了。"],
        ["„Er ging.“ ", "Sie kam."],
        ["So sad!( ", "We left."],
    ],
)
def test_an_opening_bracket_or_quote_opens_the_next_sentence(sentences):
    found = ["".join(sentence) for sentence in split_text("".join(sentences))]
    assert found == [sentence.replace(" ", "") for sentence in sentences]


def test_a_colon_is_a_full_stop_in_armenian_only():
    assert len(split_text("Ես տանն եմ: Նա եկավ ժամը 10:30:")) == 2
    assert len(split_text("I said: Go home.")) == 1


def test_maltese_articles_and_prepositions_are_tokens():
    (sentence,) = split_text("Il-kelb ta' Marija f'dar tas-sindku", language="mlt")
    assert sentence == ["Il-", "kelb", "ta'", "Marija", "f'", "dar", "tas-", "sindku"]


PIECES = [
    *("Ann", "B.", "Mr.", "Inc. ", "it's", "a@b.org", "www.a.b", "3.5", "e\u0301", "é"),
    *(" ", ". ", "\r\n", "\n\n", "\xa0", "\u2029", "👩\u200d🚀", "🇳🇴", "北京", "กาน"),
    *"。「」()\"'.!-:\r\n\t\0\x07\x1c\x85\xad\u200b\ufeff\ud83d\ude00",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25).map("".join)


def printed(text):
    """What is left of a text without white space, control and format codes."""
    unseen = "Cc", "Cf", "Cn", "Zs", "Zl", "Zp"
    return "".join(c for c in text if unicodedata.category(c) not in unseen)


def located(sentences):
    return [(sentence, sentence.offsets) for sentence in sentences]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, st.sampled_from([None, "fr", "zh"]))
def test_offsets_lead_to_each_token_in_any_text(text, language):
    sentences, previous = split_text(text, language=language), 0
    for sentence in sentences:
        assert sentence.document is text
        for token, (start, end) in zip(sentence, sentence.offsets, strict=True):
            assert previous <= start < end
            assert not printed(text[previous:start])
            assert (text[start], text[end - 1]) == (token[0], token[-1])
            assert printed(text[start:end]) == printed(token)
            previous = end
    assert not printed(text[previous:])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(TEXTS, st.sampled_from([None, None, "de"])), max_size=4))
def test_a_document_splits_the_same_alone_and_in_a_batch(pairs):
    documents = [Document(text, language=language) for text, language in pairs]
    alone = [located(split_text(text, language=language)) for text, language in pairs]
    assert [*map(located, split_documents(documents))] == alone


def test_offsets_in_a_file_count_both_characters_of_a_windows_line_end(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffHi\r\n\r\nAnn\r\nLee".encode())
    first, second = read_text(tmp_path / "a.txt")
    assert (first.offsets, second.offsets) == ([(0, 2)], [(6, 9), (11, 14)])
    assert second.document == "Hi\r\n\r\nAnn\r\nLee"
