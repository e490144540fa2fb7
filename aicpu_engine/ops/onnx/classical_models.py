"""The ops of ai.onnx.ml, as scikit-learn's and XGBoost's converters write them."""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.onnx.windows import (
    Ints,
)
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.UNCOMMON)

FLOAT, INT64, STRING = DataType.DT_FLOAT, DataType.DT_INT64, DataType.DT_STRING

family.add("ai.onnx.ml::Binarizer ai.onnx.ml::Imputer", same_as_input)
family.add("ai.onnx.ml::Normalizer ai.onnx.ml::Scaler", same_as_input, outputs="y:float32")


def _rows(x: Value) -> Dim:
    """A vector is one sample."""
    return x.shape[0] if x.rank > 1 else 1


@family.rule("ai.onnx.ml::ArrayFeatureExtractor")
def extract_features(x: Value, indices: Value) -> Value:
    return x.shaped(*(x.with_rank(1, or_more=True)[:-1] or [1]), dims.product(indices.shape))


@family.rule("ai.onnx.ml::FeatureVectorizer", outputs="y:float32")
def join_features(first: Value, *others: Value, inputdimensions: Ints) -> Value:
    return first.shaped(*to_shape([_rows(first), sum(inputdimensions)], "inputdimensions"))


@family.rule("ai.onnx.ml::CategoryMapper", trait=Trait.OPAQUE)
def map_categories(x: Value) -> Value:
    return x.like(INT64 if x.dtype is STRING else STRING)


@family.rule("ai.onnx.ml::LabelEncoder", trait=Trait.OPAQUE)
def encode_labels(x: Value, *, values_tensor: Value | None = None, context: RuleContext) -> Value:
    for attr, dtype in (("values_floats", FLOAT), ("values_int64s", INT64), ("values_strings", STRING)):
        if attr in context.attrs:
            return x.like(dtype)
    return x.like(values_tensor.dtype) if values_tensor else map_categories(x)


@family.rule("ai.onnx.ml::OneHotEncoder", outputs="y:float32")
def one_hot(x: Value, *, cats_int64s: Ints = (), cats_strings: Sequence[Any] = ()) -> Value:
    return x.shaped(*x.shape, len(cats_int64s or cats_strings))


@family.rule("ai.onnx.ml::LinearRegressor ai.onnx.ml::SVMRegressor", outputs="y:float32")
def regress(x: Value, *, targets: int = 1) -> Value:
    return x.shaped(*to_shape([_rows(x), targets], "targets"))


@family.rule("ai.onnx.ml::TreeEnsemble")
@family.rule("ai.onnx.ml::TreeEnsembleRegressor", outputs="y:float32")
def regress_by_trees(x: Value, *, n_targets: int) -> Value:
    return x.shaped(*to_shape([_rows(x), n_targets], "n_targets"))


def _classified(x: Value, has_names: bool, scores: Dim) -> list[Value]:
    return [Value(STRING if has_names else INT64, (_rows(x),)), Value(FLOAT, (_rows(x), scores))]


@family.rule("ai.onnx.ml::TreeEnsembleClassifier")
def classify_by_trees(
    x: Value, *, classlabels_int64s: Ints = (), classlabels_strings: Sequence[Any] = ()
) -> list[Value]:
    return _classified(x, bool(classlabels_strings), len(classlabels_strings or classlabels_int64s))


@family.rule("ai.onnx.ml::LinearClassifier")
def classify_linearly(
    x: Value, *, classlabels_ints: Ints = (), classlabels_strings: Sequence[Any] = (), intercepts: Sequence[Any] = ()
) -> list[Value]:
    """One intercept serves two classes, and gives a score for each."""
    labels = len(classlabels_strings or classlabels_ints)
    scores = 2 if (len(intercepts), labels) == (1, 2) else len(intercepts) or labels
    return _classified(x, bool(classlabels_strings), scores)


@family.rule("ai.onnx.ml::SVMClassifier")
def classify_by_vectors(
    x: Value,
    *,
    classlabels_ints: Ints = (),
    classlabels_strings: Sequence[Any] = (),
    prob_a: Sequence[Any] = (),
    vectors_per_class: Ints = (),
) -> list[Value]:
    """Support vectors with no probabilities give a score for each pair of classes."""
    labels = len(classlabels_strings or classlabels_ints)
    is_pairwise = sum(vectors_per_class) > 0 and not prob_a and labels > 2
    return _classified(x, bool(classlabels_strings), labels * (labels - 1) // 2 if is_pairwise else labels)
