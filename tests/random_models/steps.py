"""Steps from one float matrix to another, which can follow each other in any order."""

from tests.random_models.numbers import amount, condition, from_data, number, pair, side, small, term

_ENDS = (0, 0, 1, 2, 5, -1, -3, -20, 2**31 - 1, 2**63 - 1, -(2**63))


def step(g, x):
    kinds = STEPS if g.depth == 0 or g.random() < 0.1 else _FLAT_STEPS
    return g.choice(kinds)(g, x)


def _other(g):
    x = g.choice(g.tensors)
    return g.op("Transpose", x) if g.axis() else x


def _filled(g, x):
    """For the ops in which an empty tensor ends onnxruntime's process."""
    return g.op("Pad", x, g.ints(1, 1, 0, 0))


def _table(g, rows=None):
    return g.ones(rows or g.randint(2, 14), g.randint(1, 3))


def _positions(g):
    start = g.one_of(lambda: g.ints(0), lambda: side(g), lambda: amount(g, -3))
    end = g.op("Add", start, side(g)) if g.axis() else number(g)
    ends, by = ((start, end), g.choice([1, 1, 2, 3])) if g.random() < 0.8 else ((end, start), g.choice([-1, -2]))
    return g.op("Range", *map(g.scalar, ends), g.integer(by))


def sliced(g, x):
    start, end = (number(g) if g.random() < 0.4 else g.ints(g.choice(_ENDS)) for _ in range(2))
    return g.op("Slice", x, start, end, small(g, -2, 1), g.ints(g.choice([1, 1, 1, 2, 3, -1, -2])))


def padded(g, x):
    mode = f'"{g.choice(["constant"] * 4 + ["edge", "reflect"])}"'
    if g.axis():
        return g.op("Pad", x, g.join(amount(g, -1), amount(g, -1)), "", small(g, -2, 1), mode=mode)
    return g.op("Pad", x, g.join(*g.sample([pair(g), g.ints(g.randint(0, 2), g.randint(-1, 1))], 2)), mode=mode)


def padded_to_match(g, x):
    target = _other(g)
    gap = g.op("Sub", g.op("Shape", target), g.op("Shape", x))
    half = g.op("Div", gap, g.ints(2))
    return g.op("Add", g.op("Pad", x, g.join(half, g.op("Sub", gap, half))), target)


def reshaped(g, x):
    target = g.one_of(
        lambda: g.join(*g.sample([g.ints(-1), amount(g, 0, 4)], 2)),
        lambda: g.join(*g.sample([g.ints(-1), small(g, 2, 5)], 2)),
        lambda: g.join(g.op("Div", side(g, x, 0), by := small(g, 2, 3)), g.op("Mul", side(g, x, 1), by)),
        lambda: pair(g),
    )
    return g.op("Reshape", x, target, allowzero=int(g.random() < 0.2))


def regrouped(g, x):
    return g.one_of(
        lambda: g.op("Flatten", g.op("Squeeze", x), axis=g.axis()),
        lambda: g.op("Reshape", g.op("Squeeze", x), g.join(side(g), g.ints(-1))),
        lambda: g.lift(g.drop(x, g.axis()), g.axis()),
        lambda: g.op("Flatten", x, axis=g.randint(-2, 2)),
        lambda: g.op("Flatten", g.op("Reshape", x, g.ints(0, -1, g.randint(1, 3))), axis=g.randint(1, 2)),
        lambda: g.op("Flatten", g.op("SpaceToDepth", g.lift(x, 0, 1), blocksize=2), axis=2),
        lambda: g.op("Flatten", g.op("DepthToSpace", g.lift(x, 0, 3), blocksize=2), axis=3),
    )


def combined(g, x):
    return g.one_of(
        lambda: g.op(g.choice(["Add", "Mul", "Max"]), *g.sample([x, _other(g)], 2)),
        lambda: g.op("Where", g.op("Greater", x, g.floats(0)), _other(g), g.floats(1)),
        lambda: g.join(*g.sample([x, _other(g)], 2), axis=g.randint(-2, 1)),
        lambda: g.join(x, x, axis=g.axis()),
        lambda: g.op("MatMul", x, _other(g) if g.axis() else _table(g)),
        lambda: g.op("Gemm", x, x, g.ones(g.randint(1, 6), 1) if g.axis() else _other(g), transB=1),
        lambda: g.op(
            "Einsum",
            _filled(g, x),
            _filled(g, _other(g)),
            equation=g.choice(['"ij,kj->ik"', '"ij,kl->il"', '"ij,ij->ji"']),
        ),
        lambda: g.op("Add", x, g.op("Slice", g.ones(g.randint(2, 12), 1), small(g, 0, 1), side(g, x, 0), g.ints(0))),
    )


def repeated(g, x):
    return g.one_of(
        lambda: g.op("Tile", x, g.join(*g.sample([amount(g), small(g, 1, 2)], 2))),
        lambda: g.op("Expand", g.op("ReduceMax", x, small(g, 0, 1)), pair(g)),
        lambda: g.op("Expand", x, g.join(*g.sample([amount(g), g.ints(1)], 2))),
        lambda: g.op("ConstantOfShape", pair(g)),
        lambda: g.op("OneHot", _positions(g), amount(g, 1), g.floats(0, 1), axis=g.randint(-1, 1)),
    )


def counted(g, x):
    if g.random() < 0.7:
        return g.cast(g.lift(_positions(g), g.axis()))
    ends = (g.scalar(g.cast(amount(g))) for _ in range(2))
    return g.lift(g.op("Range", *ends, g.constant("float", g.choice([0.3, 0.5, 0.7, 1, -1.5]))), g.axis())


def gathered(g, x):
    def indices():
        found = _positions(g)
        return g.op(g.choice(["Add", "Sub", "Mul"]), found, term(g)) if g.random() < 0.3 else found

    source = _table(g) if g.random() < 0.6 else x
    return g.one_of(
        lambda: g.op("Gather", source, indices()),
        lambda: g.op("Gather", source, indices()),
        lambda: g.op("Gather", source, amount(g, -5, 5)),
        lambda: g.op("Gather", x, g.ints(g.randint(-4, 4), 0), axis=g.axis()),
        lambda: g.op("GatherND", source, g.lift(indices(), 1)),
        lambda: g.op("GatherElements", source, g.lift(indices(), g.axis()), axis=g.axis()),
        lambda: g.op("ScatterElements", source, at := g.lift(indices(), g.axis()), g.cast(at), axis=g.axis()),
        lambda: g.op("ScatterND", source, g.lift(at := indices(), 1), g.op("Gather", source, g.op("Sub", at, at))),
    )


def parted(g, x):
    axis = g.axis()

    def in_two():
        first = amount(g)
        return g.join(first, g.op("Sub", side(g, x, axis), first) if g.random() < 0.7 else term(g))

    return g.one_of(
        lambda: g.choice(g.ops(count := g.randint(2, 4), "Split", x, axis=axis, num_outputs=count)),
        lambda: g.choice(g.ops(2, "Split", x, in_two(), axis=axis)),
        lambda: g.ops(2, "TopK", x, amount(g, 0, 5), axis=axis)[0],
        lambda: g.op("CenterCropPad", x, g.op("Max", amount(g), g.ints(1)), axes=[axis]),
        lambda: g.op("SequenceAt", g.op("SplitToSequence", x, g.integer(2), axis=axis), g.scalar(amount(g, -2, 2))),
        lambda: g.op("ConcatFromSequence", g.op("SplitToSequence", x, axis=axis), axis=g.axis()),
    )


def reduced(g, x):
    kind = g.choice(["ReduceSum", "ReduceMax", "ReduceMean", "ReduceProd", "ReduceL2"])
    return g.one_of(
        lambda: g.op(kind, x, g.ints(*g.sample([1, 0], g.randint(1, 2)))),
        lambda: g.lift(g.op(kind, x, g.op("Mod", side(g), g.ints(2)), keepdims=0), g.axis()),
        lambda: g.op(g.choice(["Softmax", "Trilu", "Transpose", "EyeLike", "Relu"]), x),
    )


def selected(g, x):
    g.follows_data = True

    def mask():
        return g.op("Greater", g.op("ReduceSum", _other(g), g.ints(0), keepdims=0), g.floats(0))

    return g.one_of(
        lambda: g.cast(g.op("NonZero", x)),
        lambda: g.op("Unique", _filled(g, x), axis=g.axis()),
        lambda: g.op("Compress", x, mask(), axis=g.axis()),
        lambda: g.lift(g.op("GatherND", x, g.op("Transpose", g.op("NonZero", x))), g.axis()),
    )


def resized(g, x):
    def scale():
        return g.choice([0.3, 0.5, 0.6, 0.7, 1, 1.1, 1.3, 2])

    policy = f'"{g.choice(["stretch", "not_larger", "not_smaller"])}"'
    return g.one_of(
        lambda: g.op("Resize", x, "", g.floats(scale(), scale())),
        lambda: g.op("Resize", x, "", g.op("Div", g.cast(pair(g)), g.floats(g.choice([3, 7])))),
        lambda: g.op("Resize", x, "", "", pair(g), keep_aspect_ratio_policy=policy),
        lambda: g.op("Resize", x, "", "", amount(g, 1, 9), axes=[g.axis()], keep_aspect_ratio_policy=policy),
    )


def windowed(g, x):
    kernel = [g.randint(1, 4), g.randint(1, 2)]
    attrs = {"kernel_shape": kernel, "strides": [g.randint(1, 3), g.randint(1, 2)]}
    if g.random() < 0.3:
        attrs["auto_pad"] = g.choice(['"SAME_UPPER"', '"SAME_LOWER"', '"VALID"'])
    else:
        attrs["pads"] = [g.randrange(length) for length in kernel * 2]
    is_pool = g.axis()
    if g.random() < 0.25 and (is_pool or "pads" in attrs):  # onnxruntime has no dilated convolution with SAME
        attrs["dilations"] = [2, 1]
    image = g.lift(x, 0, 1)
    if is_pool:
        result = g.op(g.choice(["MaxPool", "MaxPool", "AveragePool", "LpPool"]), image, ceil_mode=g.axis(), **attrs)
    else:
        result = g.op(g.choice(["Conv", "ConvTranspose"]), image, g.ones(1, 1, *kernel), **attrs)
    return g.drop(result, 0, 1)


def layered(g, x):
    return g.one_of(
        lambda: g.op("LayerNormalization", x, g.ones(g.randint(2, 6))),
        lambda: g.op("PRelu", x, g.ones(g.randint(1, 6))),
        lambda: g.drop(g.op("Conv", g.lift(x, 0), g.ones(2, g.randint(1, 6), 2)), 0),
        lambda: g.drop(
            g.op("InstanceNormalization", g.lift(_filled(g, x), 0), scale := g.ones(g.randint(1, 6)), scale), 0
        ),
        lambda: g.op("Flatten", g.op("DFT", g.lift(x, 2), g.scalar(g.op("Max", number(g), g.ints(1))))),
    )


def branched(g, x):
    test = condition(g) if g.random() < 0.8 else g.op("Greater", from_data(g), g.ints(2))
    first, second = g.sample([lambda: [step(g, x)], lambda: [step(g, x) if g.axis() else x]], 2)
    return g.op("If", test, then_branch=g.subgraph("", first), else_branch=g.subgraph("", second))


def looped(g, x):
    """A carried matrix changes by a step that cannot grow it fast, and each trip also gives a row."""
    trip, running, carried = g.name("i"), g.name("go"), g.name("v")
    is_while = g.random() < 0.35
    limit = g.scalar(g.op("Min", amount(g), g.ints(9)))

    def body():
        index = g.lift(trip, 0)
        changed = g.one_of(
            lambda: carried,
            lambda: g.join(carried, x, axis=g.axis()),
            lambda: g.op("Pad", carried, g.join(g.ints(0, 0, 1), index)),
            lambda: g.op("Slice", carried, g.ints(1), g.ints(99), small(g, 0, 1)),
            lambda: g.op("Transpose", carried),
            lambda: step(g, x),
            lambda: windowed(g, carried) if is_while else parted(g, carried),
        )
        row = g.one_of(lambda: g.cast(index), lambda: g.op("Gather", g.choice([x, _table(g)]), trip))
        goes_on = g.op(g.choice(["Less", "LessOrEqual"]), trip, limit) if is_while else running
        return [goes_on, changed, row]

    graph = g.subgraph(f"int64 {trip}, bool {running}, float[?,?] {carried}", body)
    last, rows = g.ops(2, "Loop", "" if is_while else limit, g.constant("bool", 1), x, body=graph)
    return last if g.axis() else g.op("Flatten", rows)


def scanned(g, x):
    first, second = g.name("r"), g.name("r")
    graph = g.subgraph(f"float[?] {first}, float[?] {second}", lambda: [g.join(first, second)])
    inputs = _filled(g, x), _filled(g, _other(g))
    return g.op("Scan", *inputs, num_scan_inputs=2, scan_output_axes=[g.axis()], body=graph)


_FLAT_STEPS = [
    *(sliced, gathered, windowed, combined) * 3,
    *(padded, reshaped, repeated, parted, resized) * 2,
    *(padded_to_match, regrouped, counted, reduced, selected, layered),
]
STEPS = [*_FLAT_STEPS, branched, branched, looped, looped, scanned]
