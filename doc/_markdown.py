"""What the site adds to the pages, so that they can stay plain Markdown."""

import re

from docutils import nodes
from sphinx.addnodes import desc_signature

NO_LINKS_INSIDE = (nodes.reference, nodes.title, desc_signature)


def link_examples(app, docname, source):
    """Point a link to an example's script at its page in the gallery."""
    source[0] = re.sub(r"\(\.\./examples/(\w+)\.py\)", r"(gallery/\1.rst)", source[0])


def trim_doctests(app, docname, source):
    """Drop the empty line that tells doctest where an example's output ends."""
    source[0] = source[0].replace("\n\n```\n", "\n```\n")


def bind_spreads(app, docname, source):
    """Keep a mean and its standard deviation on one line in a narrow table column."""
    source[0] = source[0].replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")


def link_names(app, doctree, docname):
    """Link code that names a public class or function to its page in the API."""
    objects = app.env.domains.python_domain.objects
    pages = {
        name.rpartition(".")[2]: entry.docname
        for name, entry in objects.items()
        if entry.objtype in ("class", "exception", "function")
    }
    for code in list(doctree.findall(nodes.literal)):
        call = re.fullmatch(r"(?:skfort\.(?:\w+\.)?)?(\w+)(\(.*\))?", code.astext())
        # A lone word such as `benchmark` may as well be a command or a parameter.
        if call is None or (call[0].isalpha() and call[0].islower()):
            continue
        page = pages.get(call[1], docname)
        if page != docname and not _lies_in(code, NO_LINKS_INSIDE):
            uri = app.builder.get_relative_uri(docname, page)
            link = nodes.reference("", "", code.deepcopy(), refuri=uri, internal=True)
            code.replace_self(link)


def _lies_in(node, kinds):
    return node is not None and (
        isinstance(node, kinds) or _lies_in(node.parent, kinds)
    )


def setup(app):
    app.connect("source-read", link_examples)
    app.connect("source-read", trim_doctests)
    app.connect("source-read", bind_spreads)
    app.connect("doctree-resolved", link_names)
