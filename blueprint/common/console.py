"""Printing for the command line. Text from users and models is never markup or an escape sequence."""

import os
import re

from rich.console import Console
from rich.text import Text

console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
errors = Console(highlight=False, markup=False, emoji=False, soft_wrap=True, stderr=True)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(*parts: str | tuple[str, str], to: Console = console) -> None:
    """Print one line. A part is text, or text and a style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    line = [(_CONTROL.sub("\ufffd", text).replace("\n", " "), style) for text, style in styled]
    if to.is_terminal:
        to.print(Text.assemble(*line))
    else:
        try:
            print("".join(text for text, _ in line), file=to.file, flush=True)
        except BrokenPipeError:
            # The reader has gone, as `| head` does. The work, its files and its exit status still matter.
            os.dup2(os.open(os.devnull, os.O_WRONLY), to.file.fileno())


def warn(message: str) -> None:
    say(("warning: ", "yellow"), message, to=errors)


def complain(message: str) -> None:
    for line in message.splitlines():
        say(("error: ", "bold red"), line, to=errors)
