"""Write the command reference: python docs/reference.py > docs/commands.md."""

import click

from cellmorph_cli.commands.cellmorph import cellmorph

INTRODUCTION = """\
# Commands

Generated from `--help` by `make docs`. The thesis's eight programs are also installed under their
own names, so `cellmorph train` is `train`.

Results go to standard output and everything else to standard error. The exit code is 0 when done,
1 on failure, 2 for wrong usage, and 3 when done but some inputs were skipped.

For shell completion, add this to `~/.bashrc`; for zsh or fish, change `bash_source`. Another
command, such as `train`, needs a line of its own, with `_TRAIN_COMPLETE`.

```sh
eval "$(_CELLMORPH_COMPLETE=bash_source cellmorph)"
```
"""


def reference() -> str:
    suite, parts = click.Context(cellmorph, info_name="cellmorph"), [INTRODUCTION]
    for name in cellmorph.list_commands(suite):
        command = cellmorph.get_command(suite, name)
        settings = command.context_settings | {"terminal_width": 100}
        text = command.get_help(click.Context(command, suite, name, **settings))
        parts.append(f"## {name}\n\n```\n{text}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
