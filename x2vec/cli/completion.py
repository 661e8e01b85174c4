"""The command that prints a shell's completion script."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and spaces.

    Load it with `source <(x2vec completion bash)`, the same for zsh, or `x2vec completion fish | source`.
    """
    completer = get_completion_class(shell)
    assert completer is not None
    print(completer(context.find_root().command, {}, "x2vec", "_X2VEC_COMPLETE").source())
