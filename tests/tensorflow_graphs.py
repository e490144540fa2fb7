"""Small GraphDefs in the text format, and a look at their results."""

from aicpu_engine import size_file
from aicpu_engine.results import Refusal


def node(name, op, *inputs, **attrs):
    """Each attr is the text of an AttrValue."""
    parts = [f'input: "{text}"' for text in inputs] + [
        f'attr {{ key: "{k}" value {{ {v} }} }}' for k, v in attrs.items()
    ]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(parts)} }}\n'


def dims(*sizes):
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def placeholder(name, *sizes, dtype="FLOAT"):
    return node(name, "Placeholder", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dims(*sizes)} }}")


def const(name, elements, *sizes, dtype="INT32"):
    return node(name, "Const", value=f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {dims(*sizes)} }} {elements} }}")


def function(name, parameters, results, *nodes):
    ports = [f'input_arg {{ name: "{port}" }}' for port in parameters.split()]
    ports += [f'output_arg {{ name: "r{index}" }}' for index in range(len(results.split()))]
    returned = [f'ret {{ key: "r{index}" value: "{text}" }}' for index, text in enumerate(results.split())]
    body = "".join(text.replace("node {", "node_def {", 1) for text in nodes)
    return (
        f'library {{ function {{ signature {{ name: "{name}" {" ".join(ports)} }} {body} {" ".join(returned)} }} }}\n'
    )


def sized(*parts, **options):
    return size_file(("".join(parts) + "versions { producer: 1882 }").encode(), **options)


def tensors(report):
    return {out.name: out for result in report.results if not isinstance(result, Refusal) for out in result.outputs}


def refusals(report):
    return {result.name: result.error.detail for result in report.results if isinstance(result, Refusal)}
