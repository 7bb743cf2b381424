from collections import Counter

import pytest

from skfort.corpus import convert_spans, flatten
from skfort.datasets import load_sample

DOMAINS = ["news", "tweets", "speech", "recipes"]
UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def test_both_tasks_label_the_same_distinct_sentences():
    (X, pos), (chunk_X, chunks) = load_sample("pos"), load_sample("chunk")
    assert chunk_X == X
    assert len(set(map(tuple, X))) == len(X)
    assert Counter(sentence.domain for sentence in X) == dict.fromkeys(DOMAINS, 50)
    assert [*map(len, X)] == [*map(len, pos)] == [*map(len, chunks)]
    assert set(flatten(pos)) == set(UPOS.split())
    assert convert_spans(chunks, "IOB2").tolist() == chunks


@pytest.mark.parametrize("task", ["pos", "chunk"])
@pytest.mark.parametrize("domain", DOMAINS)
def test_three_domains_teach_something_about_the_fourth(task, domain):
    train, test = Counter(), []
    for sentence, tags in zip(*load_sample(task), strict=True):
        pairs = list(zip(map(str.lower, sentence), tags, strict=True))
        test.extend(pairs) if sentence.domain == domain else train.update(pairs)
    lexicon = {word: tag for (word, tag), _ in reversed(train.most_common())}
    commonest = Counter(tag for _, tag in train.elements()).most_common(1)[0][0]
    right = sum(lexicon.get(word, commonest) == tag for word, tag in test)
    assert right > 1.3 * sum(tag == commonest for _, tag in test)
