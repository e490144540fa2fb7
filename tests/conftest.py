import os

import pytest
from hypothesis import settings

from aicpu_engine.compiler import passes
from aicpu_engine.ir.verifier import faults_of
from aicpu_engine.pipeline import prepare
from tests.support import serving

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AICPU_ENGINE_", "ASCEND_", "COLUMNS"))]:
    del os.environ[name]
# The tests start hundreds of processes, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session", autouse=True)
def verified_passes():
    """Check every model that a test reads, as it comes from its reader and after each pass."""
    passes_for = prepare.passes_for

    def checked(model, context):
        assert not list(faults_of(model)), "after reading"
        for step in passes_for(model, context):
            yield step
            assert not list(faults_of(model)), f"after {step.__name__}"

    def verified(step):
        def run(compilation):
            step(compilation)
            assert not list(faults_of(compilation.model)), f"after {step.__name__}"

        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "PASSES", tuple(map(verified, passes.PASSES)))
        patch.setattr(prepare, "passes_for", checked)
        yield


@pytest.fixture(scope="session")
def service():
    with serving() as client:
        yield client
