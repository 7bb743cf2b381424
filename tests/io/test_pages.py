import gzip

import pytest

from skfort.io import FormatError, read_html, read_markdown


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_html, **options):
        path = tmp_path / "page"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, **options)

    return read


def texts(sentences):
    return [" ".join(sentence) for sentence in sentences]


def marked(sentences):
    return [
        (" ".join(sentence[start:stop]), kind, target)
        for sentence in sentences
        for start, stop, kind, target in sentence.meta["markup"]
    ]


def test_spans_cover_whole_tokens(read):
    X = read(
        "<p>So\xad 😀&nbsp;it is. <A HREF='a?b&amp;c'><i>New</i>\n York</A>'s "
        "<b>dog</b>s <a name=x>bark</a><b> </b>!"
    )
    assert texts(X) == ["So 😀 it is .", "New York 's dogs bark !"]
    assert sorted(marked(X)) == [
        ("New", "italic", None),
        ("New York", "link", "a?b&c"),
        ("dogs", "bold", None),
    ]


def test_a_sentence_does_not_end_inside_a_linked_name(read):
    X = read("<p>We like <a href=p>Panic! At The Disco</a>. <i>Yes. We</i> do.")
    assert texts(X) == ["We like Panic ! At The Disco .", "Yes .", "We do ."]
    assert [span[0] for span in marked(X)] == ["Panic ! At The Disco", "Yes .", "We"]


def test_broken_html_reads_as_in_a_browser(read):
    X = read(
        "<p>one <b>two <i>three</b> four</i><p>5 < 6 <b>x<p>y </div><table>z<td>no"
    )
    assert texts(X) == ["one two three four", "5 < 6 x", "y z"]
    assert [span[0] for span in marked(X[:1])] == ["two three", "three", "four"]


def test_blocks_and_double_breaks_end_sentences(read):
    X = read("<h1>a</h1>b<br>c\n\nd<br> <br>e<ul><li>f<li>g</ul>h<table></table>i")
    assert texts(X) == ["a", "b c d", "e", "f", "g", "h", "i"]


@pytest.mark.parametrize(
    "clutter",
    [
        "<script>var no = '<p>no';</script><style>no{}</style><!-- no -->",
        "<noscript>no</noscript><template>no</template><svg><text>no</text></svg>",
        "<nav>no</nav><header>no</header><footer>no</footer><aside>no</aside>",
        "<table><tr><td>no</table><pre>no</pre><button>no</button><dialog>no</dialog>",
        "<p hidden>no<p style='DISPLAY: none'>no<p aria-hidden=true>no",
        "<div role=navigation>no</div><div id=sidebar>no</div>",
        "<ul class='a menu'>no</ul>",
        "<div id=onetrust-consent-sdk>no</div><section id=cookie-banner>no</section>",
        "<p class=hidden>no<p><i class=material-icons>no</i><p class='math display'>no",
        "<ul><li><a href=/>No</a></ul><p><a href=a>No</a> | <a href=b>No</a>",
    ],
)
def test_clutter_is_left_out(read, clutter):
    assert texts(read(f"<p>Before.</p>{clutter}<p>After.")) == ["Before .", "After ."]


@pytest.mark.parametrize(
    "mark",
    [
        "<sup class=reference><a href='#c'>[1]</a></sup>",
        "<sup>[<i>citation needed</i>]</sup>",
        "<sup><a href='#fn1'>1</a></sup>",
        "<a href='#fn1'><sup>1</sup></a>",
        "<a href='#r'>[12]</a>",
        "<sup>2, 3</sup>",
        "<sup><a href='notes.html#n'>a</a></sup>",
        "<span class=mw-ref><a href='./A#c'>[1]</a></span>",
    ],
)
def test_citation_marks_go_but_other_raised_text_stays(read, mark):
    X = read(f"<p>The 2<sup>nd</sup> one.{mark} Next.")
    assert texts(X) == ["The 2nd one .", "Next ."]
    assert not marked(X)


def test_prose_is_not_mistaken_for_clutter(read):
    X = read(
        "<form><div class=has-sidebar><article><header><h1 id=menu>Menu</h1></header>"
        "<p>See <a class='reference external' href=x>this</a>.<p><a href=y>Rome</a>"
    )
    assert texts(X) == ["Menu", "See this .", "Rome"]


@pytest.mark.parametrize(
    "page",
    [
        "<div class='hidden md:block'>Yes</div>",
        "<div class='d-none d-lg-flex'>Yes</div>",
        "<section hidden=until-found>Yes</section>",
        "<section><header>Yes</header></section>",
        "<header class=entry-header><h1>Yes</h1></header>",
        "<p><span class=citation>Yes</span>",
        "<div class='post math'>Yes</div>",
    ],
)
def test_what_a_reader_can_see_is_kept(read, page):
    assert read(page) == [["Yes"]]


def test_what_is_left_out_parts_words_only_if_it_takes_room(read):
    X = read(
        "a<img src=x>b<button>no</button>c<img hidden>d<script></script>e"
        "<div class=sidebar style='color: red'>no</div>f<nav hidden>no</nav>g"
    )
    assert texts(X) == ["a b cde", "fg"]


def test_an_exponent_does_not_become_digits_of_its_base(read):
    assert read("10<sup>43</sup> m<sup>-2</sup>") == [["10⁴³", "m⁻²"]]


def test_spans_stay_in_place_after_unseen_characters(read):
    X = read(
        "<p>\u2067שלום\u2069\u2009\u061c<a href=x>תל אביב</a> 𝒜"
        "<p>我们去\n<b>北京</b>\u200b读书"
    )
    assert X[0][:3] == ["שלום", "תל", "אביב"]
    assert [span[0] for span in marked(X)] == ["תל אביב", "北京"]


def test_a_span_goes_on_through_sentences_and_paragraphs(read):
    X = read(
        "No<main>a <b>b<p>C d. E f.</p><ul><li><a href=/>no</a></ul>g</b> h</main>"
    )
    assert [span[0] for span in marked(X)] == ["b", "C d .", "E f .", "g"]


def test_a_main_part_is_all_that_is_read_unless_it_is_empty(read):
    assert texts(read("no<div role=main><p>yes</div>no")) == ["yes"]
    assert texts(read("yes<main> </main>")) == ["yes"]


@pytest.mark.parametrize("tag", ["div", "span", "b", "sup"])
def test_deep_nesting_reads(read, tag):
    assert texts(read(f"<{tag}>" * 5000 + "Deep.")) == ["Deep ."]


@pytest.mark.parametrize(
    ("head", "word", "codec"),
    [
        ("<meta charset=windows-1251>", "Привет", "cp1251"),
        ("", "Привет", "utf-16"),
        ("", "Привет", "utf-8-sig"),
        ("", "café", "cp1252"),
        # Browsers take these labels for larger encodings.
        ("<meta charset=iso-8859-1>", "œuvre", "cp1252"),
        ("<meta charset=gb2312>", "镕", "gbk"),
    ],
)
def test_encodings_are_those_of_a_browser(read, head, word, codec):
    assert read(f"{head}<p>{word}</p>".encode(codec)) == [[word]]


def test_a_wrong_declaration_is_named_and_can_be_overruled(read):
    page = "<meta charset=utf-8><p>café noir".encode("cp1252")
    with pytest.warns(UserWarning, match="encoding="):
        read(page)
    assert read(page, encoding="cp1252") == [["café", "noir"]]


def test_a_binary_file_is_refused(read):
    with pytest.raises(FormatError, match="null bytes"):
        read(gzip.compress(b"<p>Zipped, under a plain name.", mtime=0))


def test_a_folder_is_searched(tmp_path):
    (tmp_path / "sub").mkdir()
    with pytest.raises(FormatError, match="holds no file"):
        read_html(tmp_path)
    for name in ("B.HTM", ".hidden.html", "style.css"):
        (tmp_path / name).write_text("b")
    (tmp_path / "sub/a.html.gz").write_bytes(gzip.compress(b"a"))
    X = read_html(tmp_path, domain="web")
    assert [(s, s.meta["document"], s.domain) for s in X] == [
        (["b"], "B.HTM", "web"),
        (["a"], "sub/a.html.gz", "web"),
    ]


@pytest.mark.parametrize("source", ["http://127.0.0.1/a.html", "<p>Hello"])
def test_only_paths_are_read(source):
    with pytest.raises(ValueError, match="Only local files"):
        read_html(source)


@pytest.mark.parametrize("page", ["", "<frameset></frameset>", "<table><td>a"])
def test_a_page_without_prose_warns(read, page):
    with pytest.warns(UserWarning, match="no prose"):
        assert read(page) == []


def test_markdown(read):
    X = read(
        "---\ntitle: no\n---\n# Trip\n\nWe saw [New\nYork][ny][^1] and **Rome**.\n\n"
        "```\nno\n```\n\n| no | no |\n|--|--|\n| no | no |\n\n![no](a.png)\n\n"
        "<script>no</script>\n\n[ny]: /nyc\n\n[^1]: A note.\n",
        read_markdown,
    )
    assert texts(X) == ["Trip", "We saw New York and Rome .", "A note ."]
    assert marked(X) == [("New York", "link", "/nyc"), ("Rome", "bold", None)]


def test_deeply_nested_markdown_reads(read):
    assert texts(read("- " * 30 + "Deep.", read_markdown)) == ["Deep ."]
    assert texts(read("Top.\n\n" + ">" * 5000 + " a", read_markdown))[0] == "Top ."


@pytest.mark.parametrize(
    "top",
    [
        '+++\ntitle = "no"\n+++\n',
        "\r\n---\r\n# no\r\ntitle: no\r\n...\r\n",
        "$$\nno\n$$\n\n",
        "- [x] ",
        "> [!NOTE]\n> ",
    ],
)
def test_markdown_of_blogs_and_readmes(read, top):
    assert read(f"{top}Yes", read_markdown) == [["Yes"]]


def test_markdown_loses_no_text_to_what_only_looks_like_syntax(read):
    X = read(
        "---\n\nFirst\n\n---\n\nA <script> and $A/$B<button>no</button>\n\nLast",
        read_markdown,
    )
    assert texts(X) == ["First", "A < script > and $ A / $ B", "Last"]


@pytest.mark.parametrize(
    "layout",
    [
        "<table><tr><td><a href=/>Home</a><td><p>{}</table>",
        "<table><tr><th colspan=2><tr><td>Menu<td><font>{}</font></table>",
        "<table><tr><td><table><tr><td>12 km<td>{}</table></table>",
        "<table role=presentation><tr><th>{}<th></table>",
        "<table><tr><th>Who<th>Post<tr><td>Ann<td><p>{}</table>",
        "<table><tr><td>{}<table><tr><th>A<th>B<tr><td>It is so.<td>2</table></table>",
    ],
)
def test_prose_in_a_layout_table_is_read(read, layout):
    X = read("<h1>Trip</h1>" + layout.format("We left <b>Oslo</b>. It rained."))
    assert texts(X) == ["Trip", "We left Oslo .", "It rained ."]
    assert marked(X) == [("Oslo", "bold", None)]


def test_a_table_of_data_is_left_out_even_without_headers(read):
    cells = "<td><p><b>Oslo</b><td>St. Louis<td>3.5<td>approx. 4 km"
    X = read(f"<p>Before.<table><tr>{cells}</table><p>It is <i>over</i>.")
    assert texts(X) == ["Before .", "It is over ."]
    assert marked(X) == [("over", "italic", None)]
