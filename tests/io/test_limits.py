import gzip
import zipfile

import pytest

from skfort import io
from skfort.io import _files

READERS = [
    *(io.read_conll, io.read_conllu, io.read_jsonl, io.read_dictionary),
    *(io.read_word_vectors, io.read_gaze, io.read_keystrokes),
]
MIB = 2**20


@pytest.fixture
def early_check(monkeypatch):
    monkeypatch.setattr(_files, "_HARMLESS_SIZE", MIB)


@pytest.mark.parametrize("read", READERS)
def test_a_file_without_line_breaks_is_refused_long_before_its_end(tmp_path, read):
    with (tmp_path / "a").open("wb") as file:
        file.write(b"\r\n\r\n")
        file.truncate(40 * MIB)
    with pytest.raises(io.FormatError, match=r"a, line 3: .* limit of 32 MiB"):
        read(tmp_path / "a")


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_a_line_may_reach_the_limit_but_not_pass_it(tmp_path, monkeypatch, end):
    monkeypatch.setattr(_files, "LONGEST_LINE", 100_000)
    (tmp_path / "a").write_bytes((b"x" * 100_000 + end) * 3 + b"x" * 100_001 + end)
    with io.open_text(tmp_path / "a") as file:
        assert [len(file.readline()) for _ in range(3)] == [100_001] * 3
        with pytest.raises(io.FormatError, match="line 4: the line is past"):
            file.readline()


@pytest.mark.parametrize("read", READERS)
@pytest.mark.usefixtures("early_check")
def test_gzip_that_expands_without_end_is_refused(tmp_path, read):
    (tmp_path / "a.gz").write_bytes(gzip.compress((b" " * 999 + b"\n") * 4000) * 50)
    with pytest.raises(io.FormatError, match=r"a\.gz, line \d+: .* 200 times its size"):
        read(tmp_path / "a.gz")


@pytest.mark.usefixtures("early_check")
def test_ordinary_gzip_may_be_of_any_size(tmp_path):
    text = "".join(f"{number}\tNUM\n" for number in range(200_000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode(), 1))
    with io.open_text(tmp_path / "a.gz") as file:
        assert file.read() == text


@pytest.mark.parametrize("n_members", [1, 8])
@pytest.mark.usefixtures("early_check")
def test_an_archive_may_not_expand_without_end_either(tmp_path, n_members):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(n_members):
            archive.writestr(f"{number}.csv", b"\n" * (4 * MIB // n_members))
    with pytest.raises(io.FormatError, match=r"a\.zip/\d\.csv.* 200 times its size"):
        io.read_keystrokes(tmp_path / "a.zip")


def test_only_a_file_that_is_read_whole_has_a_limit_on_size(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "LARGEST_READ", 1000)
    (tmp_path / "a").write_text("a 1\n" * 1000)
    with pytest.raises(io.FormatError, match="the file is past the limit"):
        io.read_conll(tmp_path / "a")
    assert io.read_word_vectors(tmp_path / "a")[0] == ["a"]


def test_a_wide_header_does_not_blow_up_empty_rows(tmp_path):
    (tmp_path / "a").write_text("key,time" + ",x" * 5000 + "\n" * 100_000)
    with pytest.raises(io.FormatError, match="line 1: the header has 5002 columns"):
        io.read_keystrokes(tmp_path / "a")


def test_a_few_lines_of_idfx_cannot_delete_without_end(tmp_path):
    change = '<event type="replacement"><start>0</start><end>{}</end></event>\n'
    (tmp_path / "a.idfx").write_text(
        '<log><event type="keyboard"><startTime>1</startTime></event>\n'
        f"{change.format(10)}{change.format(5_000_000)}</log>"
    )
    with pytest.raises(io.FormatError, match="line 3: changes pass the limit"):
        io.read_keystrokes(tmp_path / "a.idfx")
