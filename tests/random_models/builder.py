"""Writing a graph in ONNX's text syntax, one op at a time."""

import random

FLOAT, UINT8, INT8, INT16, INT32, INT64, BOOL, FLOAT16, DOUBLE = 1, 2, 3, 5, 6, 7, 9, 10, 11


class Builder(random.Random):
    """`tensors` names the inputs and the result of each step, all float matrices. Every choice comes from the seed."""

    def __init__(self, seed):
        super().__init__(seed)
        self.tensors, self._lines, self._constants, self._count = ["x", "w"], [], [], 0
        self.depth = 0
        self.follows_data = False  # a shape or a branch depends on the inputs' elements

    def name(self, prefix="t"):
        self._count += 1
        return f"{prefix}{self._count}"

    def one_of(self, *makers):
        return self.choice(makers)()

    def constant(self, kind, *values):
        name = self.name("c")
        self._constants.append(f"{kind} {name} = {{{','.join(map(str, values))}}}")
        return name

    def ints(self, *values):
        return self.constant(f"int64[{len(values)}]", *values)

    def floats(self, *values):
        return self.constant(f"float[{len(values)}]", *values)

    def integer(self, value):
        return self.constant("int64", value)

    def ones(self, *shape):
        return self.op("ConstantOfShape", self.ints(*shape), value="float[1] {1}")

    def ops(self, count, op_type, *inputs, **attrs):
        """Add an op with several outputs. An attr that is text is written as it stands."""
        outputs = [self.name() for _ in range(count)]
        listed = f"<{', '.join(f'{key}={value}' for key, value in attrs.items())}>" if attrs else ""
        operands = ", ".join(name or '""' for name in inputs)
        self._lines.append(f"{'  ' * (self.depth + 1)}{', '.join(outputs)} = {op_type}{listed}({operands})")
        return outputs

    def op(self, op_type, *inputs, **attrs):
        return self.ops(1, op_type, *inputs, **attrs)[0]

    def cast(self, x, to=FLOAT):
        return self.op("Cast", x, to=to)

    def join(self, *parts, axis=0):
        return self.op("Concat", *parts, axis=axis)

    def scalar(self, x):
        return self.op("Squeeze", x, self.ints(0))

    def lift(self, x, *axes):
        return self.op("Unsqueeze", x, self.ints(*axes))

    def drop(self, x, *axes):
        return self.op("Squeeze", x, self.ints(*axes))

    def axis(self):
        return self.randrange(2)

    def subgraph(self, inputs, body):
        """Return a graph's text. `body` adds its ops, and returns its outputs."""
        outer, self._lines = self._lines, []
        self.depth += 1
        outputs = [self.op("Identity", name) for name in body()]
        self.depth -= 1
        lines, self._lines = "\n".join(self._lines), outer
        return f"{self.name('g')} ({inputs}) => ({', '.join(outputs)}) {{\n{lines}\n{'  ' * (self.depth + 1)}}}"

    def model(self, opset, inputs):
        """The result of every step is an output, so that a plan drops nothing."""
        body = "\n".join(self._lines)
        header = f'<ir_version: 10, opset_import: ["": {opset}]>\ng ({inputs}) => ({", ".join(self.tensors[2:])})'
        return f"{header}\n{'<' + ', '.join(self._constants) + '>' if self._constants else ''} {{\n{body}\n}}"
