"""Looking up a node's record. Unless the op is structural, this loads the rules of its dialect."""

from aicpu_engine.ir.model import Node
from aicpu_engine.ops.records import CUBE, EACH_ELEMENT, OpRecord, Trait
from aicpu_engine.ops.tables import built_in_record

__all__ = ["CUBE", "EACH_ELEMENT", "OpRecord", "Trait", "record_of", "trait_of"]


def record_of(node: Node) -> OpRecord:
    return built_in_record(node.domain, node.type)


def trait_of(node: Node) -> Trait:
    return built_in_record(node.domain, node.type).trait
