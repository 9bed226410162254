"""A report as one self-contained page."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from dgprune.errors import MissingExtraError
from dgprune.text import one_line

_STYLE = """
.dgprune { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff; max-width: 68rem; margin: auto;
  padding: 1rem; overflow-wrap: anywhere }
.dgprune h1 { font-size: 1.5rem; margin: 0 } .dgprune h2 { font-size: 1.05rem; margin: 1.2rem 0 0 }
.dgprune .verdict { font-size: 1.15rem } .dgprune figure { margin: 0 }
.dgprune figcaption { color: #55606c; font-size: .9rem }
.dgprune .charts { display: grid; gap: 0 1.5rem;
  grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)) }
.dgprune svg { display: block; max-width: 100%; height: auto; margin: .5rem auto }
.dgprune .drawing { overflow-x: auto } .dgprune .drawing svg { min-width: 34rem; max-height: 36rem }
.dgprune pre { background: #f3f5f7; padding: 1rem; overflow-x: auto; font-size: .85rem }
"""


class Figure(NamedTuple):
    """A picture on a page."""

    title: str
    caption: str
    svg: str
    wide: bool = False  # a drawing takes the page's width, and charts stand side by side

    def html(self) -> str:
        """The picture under its title and caption."""
        picture = f'<div class="drawing">{self.svg}</div>' if self.wide else self.svg
        return f"<figure><h2>{self.title}</h2><figcaption>{escape(self.caption)}</figcaption>{picture}</figure>"


def inline(svg: bytes) -> str:
    """An SVG file as an element of a page."""
    text = svg.decode()
    return text[text.index("<svg") :]


def fragment(name: str, verdict: str, figures: Sequence[Figure], in_full: str) -> str:
    """A report as part of a page, such as a notebook."""
    parts = [f"<h1>{escape(one_line(name))}</h1>", f'<p class="verdict">{escape(verdict)}</p>']
    parts += [figure.html() for figure in figures if figure.wide]
    parts += ['<div class="charts">', *(figure.html() for figure in figures if not figure.wide), "</div>"]
    parts.append(f"<h2>In full</h2><pre>{escape(in_full)}</pre>")
    return f'<style>{_STYLE}</style><div class="dgprune">{"".join(parts)}</div>'


def without_pictures(text: str, error: MissingExtraError) -> str:
    """What a notebook shows without the plot extra."""
    return f"<pre>{escape(text)}</pre><p>For pictures, {escape(str(error))}</p>"


def whole(name: str, body: str) -> str:
    """A fragment as a page that loads nothing else."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>dgprune: {escape(one_line(name))}</title></head>"
        f"<body>{body}</body></html>\n"
    )
