"""Running the command line, and turning its outcome into an exit status."""

import errno
import re
import sys
import warnings
from contextlib import suppress

import click

from aicpu_engine.cli.commands import command
from aicpu_engine.cli.options import split_at_atc
from aicpu_engine.cli.output import drop_unwritten_output, open_streams, show_error
from aicpu_engine.errors import AicpuError

_FAILED, _INTERRUPTED, _READER_LEFT = 2, 130, 141  # a shell reports SIGINT and SIGPIPE as the last two


def run() -> None:
    open_streams()
    warnings.showwarning = lambda message, *_, **__: show_error(str(message), "warning")
    ours, atcs = split_at_atc(sys.argv[1:]) if sys.argv[1:2] == ["check"] else (sys.argv[1:], [])
    sys.argv[1:] = [re.sub("^(--[a-z_-]+)\N{FULLWIDTH EQUALS SIGN}", r"\1=", word) for word in ours] + atcs
    try:
        status = _status()
    except BrokenPipeError:
        status = _READER_LEFT
    except OSError as error:
        status = _FAILED
        cause = "the stream is closed" if error.errno == errno.EBADF else error.strerror or error
        with suppress(OSError):  # standard error may be the stream that failed
            show_error(f"{error.filename or 'cannot write the output'}: {cause}")
    drop_unwritten_output()
    sys.exit(status)


def _status() -> int:
    """Return the exit status. Raises OSError if the output cannot be written."""
    stdout = sys.stdout
    try:
        status: int | None = command(prog_name="aicpu-engine", standalone_mode=False)
        stdout.flush()
        return status or 0
    except SystemExit:
        if (
            sys.stdout is not stdout
        ):  # at a broken pipe click wraps the stream and exits with 1, our "an op was refused"
            raise BrokenPipeError from None
        raise
    except AicpuError as error:
        if isinstance(error.__context__, BrokenPipeError):  # as from `--html - | head`
            raise BrokenPipeError from None
        show_error(error.detail)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        show_error(f"{error.format_message()} See --help.")
    except click.Abort:
        return _INTERRUPTED
    return _FAILED
