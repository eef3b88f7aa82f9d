"""Short ways to fill a registry, to look at it through MLflow alone, and to fork a rival."""

import multiprocessing
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore as TrackingStore

from ensembles.tracking.history import Event
from ensembles.tracking.registry import Registry
from tests import support

FORK = multiprocessing.get_context("fork")
WON = {"outcome": "better", "gain": 0.031234, "p": 0.004, "passed": True, "reason": "It won."}
LOST = {"outcome": "worse", "gain": -0.02, "p": 0.9, "passed": False, "reason": "It lost."}


def trusting(client, name="m", **options):
    """A registry that takes every version for one that loads, since most here have no files."""
    return Registry(client, name, check=lambda version: None, **options)


def register(registry, fingerprint, source="s3://models/a", run_id=None, **tags):
    return registry.register(
        source,
        run_id=run_id,
        model_id=None,
        fingerprint=fingerprint,
        tags=tags,
        description="Ridge.",
    )


def with_champion(client, name="m", versions=3, **model):
    """A registry whose version 1 is the baseline."""
    registry = trusting(client, name)
    first, *_ = [register(registry, f"f{n}", **model) for n in range(1, versions + 1)]
    assert registry.install_baseline(first, Event("baseline"))
    return registry


def challenge(registry, number, verdict=WON, promote=True, **details):
    registry.conclude(
        registry.version(number),
        Event("challenge", verdict=verdict, **details),
        against=registry.champion().number,
        promote=promote and verdict["passed"],
        seen=len(registry.history()),
    )


def stages(client, name="m"):
    return support.stages(client, name)


def aliases(client, name="m"):
    return support.aliases(client, name)


def save_adder(folder, amount=0):
    """Saves a model that really loads, and adds `amount` to each number."""
    code = Path(f"{folder}.py")
    code.write_text(
        "import mlflow\n"
        "@mlflow.pyfunc.utils.pyfunc\n"
        "def predict(model_input: list[int]) -> list[int]:\n"
        f"    return [number + {amount} for number in model_input]\n"
        "mlflow.models.set_model(predict)\n"
    )
    mlflow.pyfunc.save_model(folder, python_model=str(code), pip_requirements=[])
    return str(folder)


def locks(client):
    return [model.name for model in client.search_registered_models("name LIKE '%lock'")]


def story(registry):
    return [(event.kind, event.version, event.champion) for event in registry.history()]


@contextmanager
def forked(work, *args):
    """Runs `work` in a real process, which is killed at the end of the block if it still lives."""

    def child():
        # Database connections must not cross a fork.
        for store in (RegistryStore, TrackingStore):
            for engine in store._engine_map.values():
                engine.dispose(close=False)
        work(*args)

    process = FORK.Process(target=child)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def receive(pipe):
    assert pipe.poll(120), "the other process did not answer"
    return pipe.recv()
