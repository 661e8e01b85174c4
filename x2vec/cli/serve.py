"""The command that starts the HTTP API and the explorer."""

import os
from typing import Any

import click

from x2vec.cli.options import global_options, open_store, settings_options
from x2vec.cli.output import say
from x2vec.core.options import given
from x2vec.server.settings import ServeSettings


@global_options
@click.command()
@settings_options(ServeSettings)
def serve(**options: Any) -> None:
    """Start the HTTP API and the explorer page.

    Read-only unless --write is given. It follows whatever other processes publish.
    """
    settings = ServeSettings.parse({"token": os.environ.get("X2VEC_TOKEN") or None} | given(options))
    store = open_store()
    from x2vec.server import run  # it loads FastAPI

    def announce(address: str) -> None:
        say(f"Serving {store.path}{'' if settings.write else ', read-only,'} until Ctrl-C at {address}")
        if not any(store):
            say("The store has no spaces yet. Try `x2vec demo`.")

    run.serve(store, settings, announce)
