"""The `pylm` command: results go to standard output, and problems to standard error as short lines."""

import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from pylm.cli.analysis import Analysis, save_plot
from pylm.cli.arguments import NEW_PREFIX, parse_arguments, with_flags
from pylm.cli.output import as_json, as_printed
from pylm.errors import FormulaError, PylmError, PylmWarning
from pylm.printing.layout import for_console

# argparse exits with 2. The last two are what a shell reports for SIGINT and SIGPIPE.
FAILED, DIFFERS_FROM_R, INTERRUPTED, PIPE_CLOSED = 1, 3, 130, 141


class _Messages:
    """Says each thing once, in terms of the flags for the file that is being read."""

    def __init__(self) -> None:
        self.flag_prefix = ""
        self.said: dict[str, None] = {}  # in order

    def say(self, kind: str, message: object) -> None:
        # A formula's own arguments, such as paste's sep=, are not flags.
        text = (
            str(message) if isinstance(message, FormulaError) else with_flags(str(message), self.flag_prefix)
        )
        if text not in self.said and sys.stderr is not None:
            print(f"pylm: {kind}: {text}", file=sys.stderr)
        self.said[text] = None

    def warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        self.say("warning", message)


def _write(text: str) -> None:
    if sys.stdout is None:
        raise BrokenPipeError
    try:
        print(for_console(text), flush=True)
    except OSError:
        # Otherwise Python fails again, and loudly, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _run(arguments: Namespace, messages: _Messages) -> int:
    analysis = Analysis.of(arguments)
    if arguments.predict is not None:
        messages.flag_prefix = NEW_PREFIX
        analysis = analysis.with_predictions(arguments)
        messages.flag_prefix = ""
    try:
        _write(
            as_json(analysis, arguments, messages.said) if arguments.json else as_printed(analysis, arguments)
        )
    except BrokenPipeError:
        status = PIPE_CLOSED
    else:
        status = 0
    if arguments.plot is not None:  # last, so that a failure here does not cost the results
        save_plot(analysis.fit, arguments.plot)
    return status if analysis.check is None or analysis.check.ok else DIFFERS_FROM_R


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    messages = _Messages()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", PylmWarning)
            warnings.showwarning = messages.warn
            return _run(parse_arguments(sys.argv[1:] if argv is None else argv), messages)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (PylmError, OSError) as error:
        messages.say("error", error)
    except MemoryError:
        messages.say("error", "There is not enough memory. Look for a factor with very many levels.")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        messages.say("internal error", f"{error!r}. For the traceback, run python -X dev -m pylm.")
    return FAILED
