import csv

from skfort import io
from skfort.corpus import are_span_tags

# Files with several columns that could be the tags.
COLUMNS = {"ner/hungarian-nerkor": "conll:ner", "ptb-sample": 1, "pmb-ccg": 4}
READERS = {"conllu": io.read_conllu, "jsonl": io.read_jsonl}
SPAN_FOLDERS = ("ner", "conll2000", "tweebank-ner", "wnut17")


def test_every_tagged_file_has_the_counts_in_the_manifest(data_dir):
    with (data_dir / "MANIFEST-text.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if row["sentences"] and row["path"].endswith(".gz")]
    rows = [row for row in rows if not row["path"].startswith("amazon")]
    assert len(rows) > 150
    for row in rows:
        name = row["path"]
        column = [COLUMNS[folder] for folder in COLUMNS if name.startswith(folder)]
        X, y = READERS.get(name.split(".")[-2], io.read_conll)(data_dir / name, *column)
        counts = (len(X), sum(map(len, X)), sum(map(len, y)))
        expected = (int(row["sentences"]), int(row["tokens"]), int(row["tokens"]))
        assert counts == expected, name
        assert sum(s[:1] == ["1"] for s in X) < len(X) / 4, name
        if name.startswith(SPAN_FOLDERS) and "marathi" not in name:
            assert are_span_tags(set().union(*y)), name


def test_a_declared_file_reads_alike_with_both_readers(data_dir):
    path = data_dir / "ner/hungarian-nerkor/news-devel.conllup.gz"
    assert io.read_conll(path, "upos") == io.read_conllu(path)


def test_a_treebank_survives_every_format(data_dir, tmp_path):
    extras = ["lemma", "head"]
    path = data_dir / "ud/English-EWT/en_ewt-ud-dev.conllu.gz"
    X, y = io.read_conllu(path, extras=extras)
    for kind in ("conll", "conllu", "jsonl"):
        getattr(io, f"write_{kind}")(tmp_path / kind, X, y)
        new_X, new_y = getattr(io, f"read_{kind}")(tmp_path / kind, extras=extras)
        assert (new_X, new_y) == (X, y)
        assert [(s.meta, s.extras) for s in new_X] == [(s.meta, s.extras) for s in X]
