"""What a program says of its symbols: expressions, limits and guards. All of it is text that is never run."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import inf

from aicpu_engine.frontends.torch.schema import Program
from aicpu_engine.ir.model import Guard, SymbolFacts, Tensor
from aicpu_engine.text import printable

_NO_LIMIT = 2**62  # PyTorch writes 2^63 - 2, less whatever an expression has taken off
_LONGEST_GUARD = 2000
_LEAF = re.compile(r"Symbol\('(\w+)'[^()]*\)|Integer\((-?\d+)\)")
_INPUT_DIM = re.compile(r"L((?:\[[^][]+\]|\.\w+)+?)\.size\(\)\[(\d{1,3})\]")
_COMPARISON = re.compile(r"([^<>=!]+)(==|[<>]=?)([^<>=!]+)")


@lru_cache(maxsize=1024)
def plain_expression(text: str) -> str:
    """Shorten sympy's form, in which `Mul(2, s31)` is `Mul(Integer(2), Symbol('s31', integer=True))`."""
    return printable(_LEAF.sub(lambda leaf: leaf[1] or leaf[2], text))


def symbol_facts(program: Program, inputs: Mapping[str, Tensor]) -> SymbolFacts:
    """A limit on an expression, such as `2*s31`, only repeats that on its symbol."""
    ranges = {
        name: (_limit(limits.min_val, -inf), _limit(limits.max_val, inf))
        for name, limits in program.range_constraints.items()
    }
    guards = {guard[:3]: guard for guard in _guards(program.guards_code or [], inputs)}
    return SymbolFacts(ranges, tuple(guards.values()))


def _limit(stated: float | None, no_limit: float) -> float:
    return int(stated) if stated is not None and abs(stated) < _NO_LIMIT else no_limit


def _guards(lines: list[str], inputs: Mapping[str, Tensor]) -> Iterator[Guard]:
    """Keep the comparisons of inputs' dims. `L['past'][0]` is the input `past_0`."""

    def name_of(found: re.Match[str]) -> str:
        return "_".join(re.findall(r"\w+", found[1])).lower()

    def dim_of(found: re.Match[str]) -> str:
        declared = inputs[name].declared if (name := name_of(found)) in inputs else None
        dims = (declared and declared.dims) or ()
        return f"({dims[int(found[2])]})" if int(found[2]) < len(dims) else "?"

    for line in lines:
        if len(line) <= _LONGEST_GUARD and (parts := _COMPARISON.fullmatch(line)):
            first, second = (_INPUT_DIM.sub(dim_of, side.strip()) for side in (parts[1], parts[3]))
            if "<" in parts[2]:
                first, second = second, first
            text = _INPUT_DIM.sub(lambda found: f"{name_of(found)}.{found[2]}", line)
            yield Guard(first, f"({second}) + 1" if parts[2] in ("<", ">") else second, parts[2] == "==", text)
