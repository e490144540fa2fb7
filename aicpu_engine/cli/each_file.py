"""Asking one question of each file on the command line, so that an unreadable file does not cost the others."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from typing import TypeVar

from aicpu_engine.cli.output import show_error
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import file_error
from aicpu_engine.frontends.foreign import ForeignFileError
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.reading import Progress

Answer = TypeVar("Answer")
Ask = Callable[[InputFile, Progress | None], Answer]


def answers(files: tuple[str, ...], ask: Ask[Answer]) -> Iterator[Answer | AicpuError]:
    """Yield each file's answer or error. A folder stands for the files in it, and - for standard input."""
    for file in files:
        if file == "-" or not os.path.isdir(file):
            yield _answer(file, ask)
        else:
            yield from _folder_answers(file, ask)


def _folder_answers(folder: str, ask: Ask[Answer]) -> Iterator[Answer | AicpuError]:
    from aicpu_engine.frontends.folders import files_in, is_bystander

    found = False
    for path in files_in(folder):
        answer = path if isinstance(path, AicpuError) else _answer(path, ask)
        if isinstance(answer, AicpuError) and isinstance(path, str) and is_bystander(path, answer):
            why = answer.reason if isinstance(answer, ForeignFileError) else "it holds no graph or op"
            show_error(f"{path}: skipped, as {why}", "note")
        else:
            found = True
            yield answer
    if not found:
        yield AicpuError(ErrorCode.EMPTY_INPUT, "the folder holds no dump, model or descriptor", source=folder)


def _answer(file: str, ask: Ask[Answer]) -> Answer | AicpuError:
    try:
        with progress_bar(file) as progress, redirect_stdout(sys.stderr):  # a plugin may print
            return ask(sys.stdin.buffer if file == "-" else file, progress)
    except AicpuError as error:
        return error
    except OSError as error:  # a file that opened can still fail partway, as on a bad disk
        return file_error(file, error)
