"""Integers that a model computes from constants, dims and data. Each is an int64 tensor of one element."""

from tests.random_models.builder import BOOL, DOUBLE, FLOAT, FLOAT16, INT8, INT16, INT32, INT64, UINT8


def side(g, x=None, axis=None):
    x, axis = x or g.choice(g.tensors), g.axis() if axis is None else axis
    if g.random() < 0.8:
        return g.op("Shape", x, start=axis, end=axis + 1)
    return g.op("Gather", g.op("Shape", x), g.ints(g.choice([axis, axis - 2])))


def small(g, low=1, high=4):
    return g.ints(g.randint(low, high))


def term(g):
    return side(g) if g.random() < 0.4 else small(g)


def divisor(g):
    """Never 0, which would end onnxruntime's process."""
    return g.op("Add", side(g), g.ints(1)) if g.random() < 0.2 else g.ints(g.choice([2, 2, 3, 4, 7, -2, -3]))


def condition(g):
    def comparison():
        test = g.choice(["Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"])
        return g.op(test, number(g), side(g) if g.random() < 0.3 else small(g, 0, 7))

    return g.one_of(
        comparison,
        comparison,
        comparison,
        lambda: g.op("Not", comparison()),
        lambda: g.op(g.choice(["And", "Or", "Xor"]), comparison(), comparison()),
        lambda: g.cast(g.op("Mod", side(g), small(g, 2)), BOOL),
    )


def through_integers(g, n):
    size = small(g, 2)
    return g.one_of(
        lambda: g.op(g.choice(["Add", "Sub", "Mul", "Min", "Max"]), *g.sample([n, term(g)], 2)),
        lambda: g.op(g.choice(["Add", "Sub"]), n, term(g)),
        lambda: g.op("Div", n, divisor(g)),
        lambda: g.op("Mod", n, divisor(g), fmod=g.axis()),
        lambda: g.op(g.choice(["Neg", "Abs", "Sign", "BitwiseNot"]), n),
        lambda: g.op("Abs", g.op("Sub", n, term(g))),
        lambda: g.op("Mul", g.op("Div", g.op("Add", n, small(g)), size), size),
        lambda: g.op("Mod", g.op("Sub", size, g.op("Mod", n, size)), size),
        lambda: g.op("Add", g.op("Div", g.op("Sub", n, side(g)), divisor(g)), size),
        lambda: g.op(g.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), n, small(g, 1, 7)),
        lambda: g.op("Pow", g.ints(2), g.op("Mod", n, size)),
        lambda: g.op("Clip", n, g.integer(g.randint(-1, 4)), g.integer(g.randint(2, 6))),
        lambda: g.op("Where", condition(g), n, term(g)),
        lambda: g.cast(condition(g), INT64),
        lambda: g.op("Div", g.cast(g.cast(g.op("Mul", n, g.ints(50)), g.choice([UINT8, INT8])), INT64), g.ints(20)),
        lambda: g.cast(g.op("Sub", *(g.cast(m, to) for to in [g.choice([INT32, INT16])] for m in (n, size))), INT64),
    )


def through_floats(g, n):
    to = g.choice([FLOAT, FLOAT, FLOAT, DOUBLE, FLOAT16])
    real = g.cast(n, to)

    def factor(*choices):
        constant = g.floats(g.choice(choices))
        return constant if to == FLOAT else g.cast(constant, to)

    result = g.one_of(
        lambda: g.op("Mul", real, factor(0.1, 0.2, 0.5, 0.7, 1.4, 1.5, -0.5)),
        lambda: g.op("Div", real, factor(0.7, 2, 3, -3, 10)),
        lambda: g.op("Mul", g.op("Div", real, by := factor(3, 7, 0.3)), by),
        lambda: g.op("Sub", g.op("Mul", real, factor(0.5, 1.1)), g.cast(side(g), to)),
        lambda: g.op("Div", factor(6, 10), g.op("Add", g.op("Abs", real), factor(1, 0.5))),
        lambda: g.op("Sqrt", g.op("Abs", real)),
        lambda: g.op("Log", g.op("Add", g.op("Abs", real), factor(1))),
        lambda: g.op("Pow", g.op("Abs", real), factor(0.25, 0.5, 1.2)),
        lambda: g.op("Mod", real, factor(2.5, 3), fmod=1),
        lambda: g.op(g.choice(["Min", "Max", "Add"]), real, factor(2.5, 3)),
    )
    rounding = g.choice(["Floor", "Ceil", "Round", None])
    return g.cast(g.op(rounding, result) if rounding else result, INT64)


def through_lists(g, n):
    items = g.join(*g.sample([n, g.op("Shape", g.choice(g.tensors)), small(g)], 3))
    changed = g.one_of(
        lambda: items,
        lambda: g.op("CumSum", items, g.integer(0), reverse=g.axis(), exclusive=g.axis()),
        lambda: g.op("ScatterND", items, g.constant("int64[1,1]", g.randint(-4, 3)), term(g)),
        lambda: g.op("ScatterElements", items, small(g, -4, 3), term(g), reduction=g.choice(['"none"', '"add"'])),
        lambda: g.op("Pad", items, g.ints(1, -1), g.integer(g.randint(0, 9))),
        lambda: g.op("Slice", items, g.ints(-1), g.ints(-9), g.ints(0), g.ints(-1)),
        lambda: g.ops(2, "TopK", items, g.ints(4), largest=g.axis())[g.axis()],
    )
    return g.one_of(
        lambda: g.op("Gather", changed, small(g, -4, 3)),
        lambda: g.op("Gather", changed, g.op("Mod", side(g), g.ints(4))),
        lambda: g.op(g.choice(["ReduceMax", "ReduceMin", "ReduceSum", "ReduceMean"]), changed),
        lambda: g.op(g.choice(["ArgMax", "ArgMin"]), changed),
    )


def from_data(g):
    """Only the data decides it, within limits."""
    x, g.follows_data = g.choice(g.tensors), True

    def mask():
        return g.op("Greater", x, g.floats(0))

    elements = g.one_of(
        lambda: g.cast(mask(), g.choice([FLOAT, INT32, INT64])),
        lambda: g.op("Where", mask(), small(g, -1, 3), side(g)),
        lambda: g.op("ArgMax", g.op("Pad", x, g.ints(1, 1, 0, 0)), axis=g.axis()),
        lambda: g.op("Clip", x, g.constant("float", g.choice([-2, 0, 1])), g.constant("float", g.choice([1, 2.5]))),
        lambda: g.op("Round", g.op("Sigmoid", x)),
        lambda: g.op("Mod", g.cast(x, INT64), g.ints(3)),
        lambda: g.op("CumSum", g.cast(mask(), INT64), g.integer(1)),
    )
    found = g.cast(g.op(g.choice(["ReduceSum", "ReduceMax", "ReduceMin"]), elements, keepdims=0), INT64)
    found = g.op("Clip", found, g.integer(-5), g.integer(30))
    return g.op(g.choice(["Add", "Sub", "Max"]), *g.sample([found, g.ints(2)], 2))


def number(g):
    draw = g.random()
    if draw < 0.05:
        return from_data(g)
    n = side(g) if draw < 0.95 else g.lift(g.op("Size", g.choice("xw")), 0)
    for _ in range(g.choice([0, 0, 1, 1, 1, 2])):
        n = g.choices([through_integers, through_floats, through_lists], [6, 3, 1])[0](g, n)
    return n


def amount(g, low=0, high=3):
    return number(g) if g.random() < 0.6 else small(g, low, high)


def pair(g):
    return g.join(*g.sample([number(g), term(g)], 2))
