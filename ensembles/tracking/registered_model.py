"""One registered model's versions, aliases, stages and tags, alike on every kind of registry."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..errors import UserError
from .connection import is_server, redact, unless_denied, unless_missing
from .lock import SUFFIX, Lock
from .sources import Source

CHAMPION, CHALLENGER = "champion", "challenger"
FINGERPRINT = "ensembles.fingerprint"
_NAME_LIMIT, _DESCRIPTION_LIMIT = 200, 5000


@dataclass(frozen=True)
class Version:
    """One registered version of a model. `uri` loads it; `source` is where its files are."""

    number: int
    uri: str
    source: str
    run_id: str | None
    tags: dict[str, str]


@dataclass(frozen=True)
class Snapshot:
    """The registered model at one moment. `production` is what models:/NAME/Production loads."""

    exists: bool
    aliases: dict[str, int]
    production: int | None
    tags: dict[str, str]
    description: str = ""


class RegisteredModel:
    """The reads and writes of one registered model. A write needs the latest `lock()` held."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        self._registry = mlflow.get_registry_uri()
        self._unity = self._registry.startswith("databricks-uc")
        _check_name(name, self._unity)
        self._client, self.name = client, name

    def lock(self, wait: bool = True) -> Lock:
        """Return a new lock, under which the following writes are made."""
        self._lock = Lock(self._client, self.name, wait)
        return self._lock

    def has_abandoned_lock(self) -> bool:
        """Whether a process of this machine died while it was changing the model."""
        return Lock(self._client, self.name).is_abandoned()

    def snapshot(self) -> Snapshot:
        """Read the model's aliases, Production version and tags in one request."""
        model = unless_missing(self._client.get_registered_model, self.name)
        if model is None:
            return Snapshot(False, {}, None, {})
        stages = {item.current_stage: int(item.version) for item in model.latest_versions or []}
        aliases = {alias: int(number) for alias, number in model.aliases.items()}
        tags = self._read_tags(model.tags)
        return Snapshot(True, aliases, stages.get("Production"), tags, model.description or "")

    def get(self, number: int) -> ModelVersion | None:
        """Read a version as MLflow has it. None if it was deleted or never existed."""
        return unless_missing(self._client.get_model_version, self.name, str(number))

    def to_version(self, entry: ModelVersion) -> Version:
        """Convert MLflow's record of a version."""
        uri, tags = f"models:/{self.name}/{entry.version}", self._read_tags(entry.tags)
        return Version(int(entry.version), uri, str(entry.source), entry.run_id or None, tags)

    def in_production(self) -> list[int]:
        """Return the number of every version whose stage is Production."""
        return sorted(int(v.version) for v in self._search() if v.current_stage == "Production")

    def find(self, fingerprint: str) -> Version | None:
        """Return the latest version with this fingerprint, if there is one."""
        if self._unity:
            # Its searches neither filter on tags nor return them.
            named = unless_missing(list, self._search()) or []
            entries = [self.get(v.version) for v in named if fingerprint in (v.description or "")]
        else:
            entries = list(self._search(_matching(f"tags.`{FINGERPRINT}`", fingerprint)))
        versions = [self.to_version(entry) for entry in entries if entry is not None]
        matches = [version for version in versions if version.tags.get(FINGERPRINT) == fingerprint]
        return max(matches, key=lambda version: version.number, default=None)

    def evidence_link(self, run_id: str, report: bool) -> str:
        """Return a Markdown link to a run, or to its report. Empty if the run cannot be read."""
        tracking = str(self._client.tracking_uri)
        # A registry server of its own has another UI, which does not know the run.
        host = redact(tracking) + "/" if is_server(tracking) and tracking != self._registry else ""
        with unless_denied():
            if run := unless_missing(self._client.get_run, run_id):
                page = f"{host}#/experiments/{run.info.experiment_id}/runs/{run_id}"
                return f"[Report]({page}/artifacts/report.html)" if report else f"[Run]({page})"
        return ""

    def create(self) -> None:
        """Create the registered model, with no versions."""
        self._write(self._client.create_registered_model)

    def describe(self, text: str) -> None:
        """Set the registered model's own description."""
        self._write(self._client.update_registered_model, text)

    def add_version(self, source: Source, tags: dict[str, str], text: str) -> Version:
        """Create a version with these tags, one of which is its fingerprint."""
        if self._unity:
            text += f"\n\nFingerprint: {tags[FINGERPRINT]}"
        stored = {self._key(key): value for key, value in tags.items()}
        # Only Databricks copies a version in the background. Elsewhere, waiting just logs a line.
        wait = 300 if self._registry.startswith("databricks") else 0
        create = partial(self._client.create_model_version, await_creation_for=wait)
        uri, run_id, model_id = source
        return self.to_version(
            self._write(create, uri, run_id, stored, description=text, model_id=model_id)
        )

    def set_tag(self, key: str, value: str | None) -> None:
        """Set a tag of the registered model, or remove it with None."""
        if value is None:
            self._write(self._client.delete_registered_model_tag, self._key(key))
        else:
            self._write(self._client.set_registered_model_tag, self._key(key), value)

    def set_version_tags(self, version: Version, tags: dict[str, str | None]) -> None:
        """Write those of a version's tags that differ. None removes a tag, or else empties it."""
        for key, value in tags.items():
            if value == version.tags.get(key):
                continue
            place = str(version.number), self._key(key)
            if value is None:
                # An editor may change a version's tag but not delete it.
                with unless_denied():
                    self._write(self._client.delete_model_version_tag, *place)
                    continue
            self._write(self._client.set_model_version_tag, *place, value or "")

    def set_description(self, number: int, text: str) -> None:
        """Set a version's description, unless MLflow would find it too long."""
        # Somebody's long description is worth more than a status that the history repeats.
        if len(text) <= _DESCRIPTION_LIMIT:
            self._write(self._client.update_model_version, str(number), text)

    def set_alias(self, alias: str, number: int | None) -> None:
        """Point an alias at a version, or remove it with None."""
        if number is None:
            self._write(self._client.delete_registered_model_alias, alias)
        else:
            self._write(self._client.set_registered_model_alias, alias, str(number))

    def set_stage(self, number: int, stage: str) -> None:
        """Move a version to a stage, where the registry has stages. Production holds only one."""
        transition = self._client.transition_model_version_stage
        try:
            # Stages are deprecated, and teams still serve by them.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                self._write(transition, str(number), stage, stage == "Production")
        except MlflowException as error:
            # Unity Catalog's refusal has no error code of its own.
            if not re.search("(?i)unsupported|not supported|not.implemented", error.message):
                raise

    def _write(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self._lock.check()
        return method(self.name, *args, **options)

    def _search(self, *conditions: str) -> Iterator[ModelVersion]:
        query, token = " AND ".join([_matching("name", self.name), *conditions]), None
        while True:
            page = self._client.search_model_versions(query, page_token=token)
            yield from (entry for entry in page if self._unity or entry.name == self.name)
            if not (token := page.token):
                return

    def _key(self, key: str) -> str:
        # Unity Catalog allows no dots in a tag's key.
        return key.replace(".", "_") if self._unity else key

    def _read_tags(self, tags: dict[str, str]) -> dict[str, str]:
        if not self._unity:
            return dict(tags)
        return {re.sub("^ensembles_", "ensembles.", key): value for key, value in tags.items()}


def _matching(field: str, text: str) -> str:
    """Return a filter that `text` meets, and near spellings too: filters have no escapes."""
    pattern = re.sub(r"""['"`\\%]""", "_", text)
    return f"{field} {'=' if pattern == text else 'LIKE'} '{pattern}'"


def _check_name(name: str, unity: bool) -> None:
    if not name.strip() or len(name) > _NAME_LIMIT:
        problem = f"have 1 to {_NAME_LIMIT} characters"
    elif re.search("[/:@?#]", name) or not name.isprintable():
        problem = "do without / : @ ? # and control characters, which break models:/ URIs"
    elif name != name.strip() or name.startswith("."):
        problem = "neither start with a dot nor start or end with a space"
    elif name.endswith(SUFFIX):
        problem = f"not end in {SUFFIX}, which marks a lock"
    elif unity and not re.fullmatch(r"[^. ]+\.[^. ]+\.[^. ]+", name):
        problem = "be catalog.schema.model in Unity Catalog, without spaces"
    else:
        return
    raise UserError(f"The model name {name!r} must {problem}. Choose another with --name.")
