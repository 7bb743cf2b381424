"""Whatever happens to a file, a reader returns or raises `FormatError`."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort import io

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KEYS = "user,keyname,timepress,timerelease,cursor,window\n" + "".join(
    f"Zoë,{key},{200 * n},{200 * n + 90},{n},Notes\n"
    for n, key in enumerate(["shift", "h", "é", '","', "space", "backspace"])
)
EVENT = (
    '<event type="keyboard"><part><position>{0}</position><replay>True</replay></part>'
    "<part><startTime>{0}00</startTime><endTime>{0}50</endTime><key>VK_A</key>"
    "<value>a</value></part></event>\n"
)
SAMPLES = {
    "conll": (
        io.read_conll,
        "-DOCSTART- -X- O\n\n# id 1 domain=en\nZoë NNP B-PER\nran VBD O\n\n# # O\n",
    ),
    "conll table": (io.read_conll, 'sentence_id,word,tag\n1,Zoë,N\n1,",",P\n2,Go,V\n'),
    "conll numbered": (
        lambda path: io.read_conll(path, 2, extras={"head": 3}),
        "# global.columns = ID FORM POS HEAD\n1\tZoë\tN\t2\n2\tran\tV\t0\n",
    ),
    "conllu": (
        lambda path: io.read_conllu(path, extras="head"),
        "# newdoc id = a\n# text = du\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
        "1\tde\t_\tADP\t_\t_\t2\t_\t_\t_\n2\tlé\t_\tDET\t_\t_\t0\t_\t_\t_\n\n" * 2,
    ),
    "conllu plus": (io.read_conllu, "# global.columns = FORM UPOS\n#x\tX\né\tX\n"),
    "jsonl": (
        io.read_jsonl,
        '{"tokens": ["é", "\\u00e9"], "tags": [[1, "a"], null], "meta": {"id": 1}}\n',
    ),
    "dictionary": (io.read_dictionary, 'word;tag\nthé;NOUN\nleaves;"NOUN, VERB"\n'),
    "vectors": (io.read_word_vectors, "3 2\nthé 0.5 -1e-3\na b 1 2\n, 0 0\n"),
    "gaze": (
        io.read_gaze,
        "reader\tsentence_id\tword_id\tword\tTRT\nZoë\t1\t1\tDogs\t210,5\n"
        "Zoë\t1\t2\tbark.\t\nZoë\t2\t1\t(Oh)\t90\n",
    ),
    "keys": (io.read_keystrokes, KEYS),
    "key events": (
        io.read_keystrokes,
        "time;event;keycode\n100;keydown;16\n200;keydown;72\n250;keyup;16\n"
        "300;keyup;72\n400;click;0\n",
    ),
    "edits": (
        io.read_keystrokes,
        "Time\tType\tCursor\tChar\n100\tMins\t0\ta\n300\tMins\t2\t_b\n500\tMdel\t1\ta\n",
    ),
    "timed words": (
        io.read_keystrokes,
        "word,start,end,revisions,pos\nHi,0.5,0.9,1,UH\nyou,1.2,1.6,0,PRP\n",
    ),
    "idfx": (
        io.read_keystrokes,
        "<log><session><entry><key>Participant</key><value>Zoë</value></entry>"
        '</session><event type="focus"><part><title>Notes</title></part></event>\n'
        + "".join(map(EVENT.format, range(1, 4)))
        + '<event type="replacement"><part><start>0</start><end>2</end>'
        "<newtext>b</newtext></part></event></log>",
    ),
}
INSERTS = st.binary(max_size=2) | st.sampled_from(
    [
        *(bytes([byte]) for byte in b'\0\t\n\r "#,-.;<=[\\_{09e'),
        *(text.encode() for text in ["\n\n", "²", "\ufeff", "\u2028", "9" * 30]),
        *(b"inf", b"1e308", b"True", b"9" * 5000),
    ]
)


@st.composite
def damaged(draw, data):
    """Some bytes replaced, lost or added, and perhaps the end cut off."""
    random = draw(st.randoms(use_true_random=True))  # Seeded, and even over places.
    for insert in draw(st.lists(INSERTS, min_size=1, max_size=3)):
        at = random.randrange(len(data) + 1)
        data = data[:at] + insert + data[at + random.choice([0, 1, len(insert), 9]) :]
    return data[: random.randrange(4 * len(data) + 1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_sound(folder, name):
    read, text = SAMPLES[name]
    (folder / "a").write_text(text, "utf-8")
    assert read(folder / "a")


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_damaged_text_is_read_or_refused(folder, name, data):
    read, text = SAMPLES[name]
    (folder / "a").write_bytes(data.draw(damaged(text.encode())))
    with suppress(io.FormatError):
        read(folder / "a")


@pytest.mark.parametrize(
    "name", ["conll", "conllu", "jsonl", "dictionary", "vectors", "gaze", "keys"]
)
@given(data=st.data())
def test_damaged_gzip_is_refused_or_reads_the_same(folder, name, data):
    read, text = SAMPLES[name]
    whole, path = gzip.compress(text.encode(), mtime=0), folder / "a.gz"
    path.write_bytes(whole)
    expected = repr(read(path))
    path.write_bytes(data.draw(damaged(whole)))
    with suppress(io.FormatError):
        assert repr(read(path)) == expected


def archive(suffix):
    file = BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(file, "w") as zipped:
            for name in ("a.csv", "b.csv"):
                zipped.writestr(zipfile.ZipInfo(name), KEYS, zipfile.ZIP_DEFLATED)
        return file.getvalue()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name in ("a.csv", "b.csv"):
            entry = tarfile.TarInfo(name)
            entry.size = len(KEYS.encode())
            tar.addfile(entry, BytesIO(KEYS.encode()))
    return PACKERS[suffix](file.getvalue())


PACKERS = {
    "tar.gz": lambda data: gzip.compress(data, mtime=0),
    "tar.bz2": bz2.compress,
    "tar.xz": lambda data: lzma.compress(data, preset=0),
}


@pytest.mark.parametrize("suffix", ["zip", *PACKERS])
@given(data=st.data())
def test_a_damaged_archive_is_read_or_refused(folder, suffix, data):
    path = folder / f"a.{suffix}"
    path.write_bytes(data.draw(damaged(archive(suffix))))
    with suppress(io.FormatError):
        # Only a zip's list of files has no checksum.
        assert len(io.read_keystrokes(path)) == 2 or suffix == "zip"


def test_a_damaged_header_does_not_hide_the_rest_of_a_tar(folder):
    data = gzip.decompress(archive("tar.gz"))
    (folder / "a.tar").write_bytes(data.replace(b"b.csv", b"c.csv"))
    with pytest.raises(io.FormatError, match="a header is damaged"):
        io.read_keystrokes(folder / "a.tar")
