"""The manual's pages, as Markdown tokens."""

from functools import cache

from markdown_it import MarkdownIt

from demo.instance import CHECKOUT

PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{page.name}" for page in (CHECKOUT / "docs").glob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((CHECKOUT / page).read_text("utf-8"))


def inline(page, kind):
    return [child for token in tokens(page) for child in token.children or () if child.type == kind]


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def block(page, language, holding=""):
    return next(text for text in blocks(page, language) if holding in text)
