"""Joining the assets into one page that loads nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from string import Template

# Each uses what those before it define.
_SCRIPTS = ("state", "source", "colors", "points", "overlay", "gestures", "search", "panels", "jobs", "app")


def _asset(name: str) -> str:
    return (files("x2vec.explorer") / "assets" / name).read_text("utf-8")


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _page(data: str, connect: str) -> str:
    style = _asset("style.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; img-src data:; "
        f"connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return Template(_asset("index.html")).substitute(policy=policy, style=style, script=script, data=data)


@cache
def served_page() -> str:
    """The page that asks the server that sent it."""
    return _page("null", "'self'")


def exported_page(scene: bytes) -> str:
    """The page with the JSON of one scene inside it. It can contact nobody."""
    return _page(scene.decode().replace("<", "\\u003c"), "'none'")
