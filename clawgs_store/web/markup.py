"""Transcript text as HTML. Whatever it holds, it stays text: no tags, no images, and links only to the web."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

# Pygments and markdown-it are slow, and on odd input slower than linear. Longer text is shown plain.
LONGEST_HIGHLIGHTED = 8_000
LONGEST_MARKDOWN = 100_000
WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_SURELY_MARKDOWN = re.compile(r"^(```|#{1,6} )", re.MULTILINE)
_FORMATTER: HtmlFormatter[str] = HtmlFormatter(nowrap=True)
_LANGUAGES = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@lru_cache(512)
def markdown(text: str) -> Markup:
    return plain(text) if len(text) > LONGEST_MARKDOWN else Markup(_PARSER.render(text))


def typed(text: str) -> Markup:
    """Show what a person wrote as plain text, since Markdown mangles logs and paths, unless they clearly meant it."""
    return markdown(text) if _SURELY_MARKDOWN.search(text) else plain(text)


def plain(text: str) -> Markup:
    return Markup('<p class="plain">{}</p>').format(text.strip("\n"))


def highlighted(code: str, language: str) -> Markup:
    if language.lower() not in _LANGUAGES or len(code) > LONGEST_HIGHLIGHTED:
        return escape(code)
    return Markup(pygments.highlight(code, _lexer(language.lower()), _FORMATTER))


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


def _link_open(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Open a link. One to a file by its path leads nowhere here, so it only shows the path."""
    target = str(tokens[index].attrs["href"])
    tag = '<a href="{}" rel="noreferrer">' if WEB_ADDRESS.match(target) else '<a title="{}">'
    return str(Markup(tag).format(target))


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return str(escape(f"![{tokens[index].content}]({tokens[index].attrs['src']})"))


_PARSER = MarkdownIt(
    "js-default", {"breaks": True, "maxNesting": 50, "highlight": lambda code, name, _: str(highlighted(code, name))}
)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("image", _image)
