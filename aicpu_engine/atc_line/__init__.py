"""An `atc` command line, judged as ATC would judge it. It is parsed, and never run."""

from aicpu_engine.atc_line.line import AtcLine, parse_line
from aicpu_engine.atc_line.model_checks import against_model

__all__ = ["AtcLine", "against_model", "parse_line"]
