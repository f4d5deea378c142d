"""Rendering our pages. They share `base.html` with Datasette's, but not its Jinja, whose async mode is far slower."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from clawgs_store.utils.text import one_line, printable
from clawgs_store.web import markup, wording
from clawgs_store.web.visit import Visit, url

TEMPLATES = Path(__file__).with_name("templates")
STATIC = Path(__file__).with_name("static")


def session_url(session_id: str, **args: object) -> str:
    return url(f"/session/{quote(session_id, safe='')}", **args)


def render(template: str, visit: Visit, **values: Any) -> str:
    return JINJA.get_template(template).render(visit=visit, **values)


JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
)
JINJA.globals.update(url=url, session_url=session_url)
JINJA.filters.update(
    wording.FILTERS,
    line=lambda text, width=200: printable(one_line(text or "", width)),
    markdown=markup.markdown,
    typed=markup.typed,
    highlighted=markup.highlighted,
)
