"""What the site adds to notebooks, which hold plain Markdown so that JupyterLab shows them too."""

import re

from docutils import nodes
from sphinx.util import logging

REFERENCES = "book/references"


def point_at_entries(app, doctree, docname):
    """Send a link such as ``[Xie et al. (2021)](references.md)`` to that author's entry."""
    bibliography = app.builder.get_relative_uri(docname, REFERENCES)
    keys = [citation.key for citation in app.env.get_domain("cite").citations]
    for link in doctree.findall(nodes.reference):
        if docname == REFERENCES or link.get("refuri") != bibliography:
            continue
        # A key is the first author's surname and the year.
        text = link.astext().lower()
        surname, year = re.match("[a-z]*", text)[0], "".join(re.findall(r"\d{4}", text))
        found = [key for key in keys if re.match(rf"{surname}(?=\d){year}", key)]
        if len(found) == 1:
            link["refuri"] += f"#{found[0]}"
        elif year and not found:
            message = f"references.bib has no {surname}{year} for {link.astext()!r}"
            logging.getLogger(__name__).warning(message, location=docname)


def setup(app):
    app.connect("doctree-resolved", point_at_entries)
    return {"parallel_read_safe": True}
