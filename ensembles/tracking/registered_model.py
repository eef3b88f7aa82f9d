"""One registered model's versions, aliases, stages and tags, alike on every kind of registry."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..errors import UserError
from .lock import MISSING, SUFFIX, Lock

CHAMPION, CHALLENGER = "champion", "challenger"
FINGERPRINT = "ensembles.fingerprint"
_NAME_LIMIT = 200


@dataclass(frozen=True)
class Version:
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


class RegisteredModel:
    """Reads need no lock. Writes are allowed only while the latest `lock()` is held."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        self._unity = str(client._registry_uri).startswith("databricks-uc")
        _check_name(name, self._unity)
        self._client, self.name = client, name
        # MlflowClient's own methods would fetch the whole model before each write, to rule out
        # a prompt, and warn at each change of stage.
        self._store = client._get_registry_client()

    def lock(self) -> Lock:
        self._lock = Lock(self._store, self.name)
        return self._lock

    def has_abandoned_lock(self) -> bool:
        return Lock(self._store, self.name).is_abandoned()

    def snapshot(self) -> Snapshot:
        model = _unless_missing(self._client.get_registered_model, self.name)
        if model is None:
            return Snapshot(False, {}, None, {})
        stages = {item.current_stage: int(item.version) for item in model.latest_versions or []}
        aliases = {alias: int(number) for alias, number in model.aliases.items()}
        return Snapshot(True, aliases, stages.get("Production"), self._read_tags(model.tags))

    def get(self, number: int) -> ModelVersion | None:
        return _unless_missing(self._store.get_model_version, self.name, str(number))

    def to_version(self, entry: ModelVersion) -> Version:
        uri, tags = f"models:/{self.name}/{entry.version}", self._read_tags(entry.tags)
        return Version(int(entry.version), uri, str(entry.source), entry.run_id or None, tags)

    def in_production(self) -> list[int]:
        return sorted(int(v.version) for v in self._search() if v.current_stage == "Production")

    def find(self, fingerprint: str) -> Version | None:
        if self._unity:
            # Its searches neither filter on tags nor return them.
            named = _unless_missing(list, self._search()) or []
            entries = [self.get(v.version) for v in named if fingerprint in (v.description or "")]
        else:
            entries = list(self._search(_matching(f"tags.`{FINGERPRINT}`", fingerprint)))
        versions = [self.to_version(entry) for entry in entries if entry is not None]
        matches = [version for version in versions if version.tags.get(FINGERPRINT) == fingerprint]
        return min(matches, key=lambda version: version.number, default=None)

    def create(self) -> None:
        self._write(self._store.create_registered_model)

    def add_version(
        self, source: str, run_id: str | None, model_id: str | None, tags: dict[str, str], text: str
    ) -> Version:
        if self._unity:
            text += f"\n\nFingerprint: {tags[FINGERPRINT]}"
        stored = {self._key(key): value for key, value in tags.items()}
        # Only Databricks copies a version in the background. Elsewhere, waiting just logs a line.
        wait = 300 if str(self._client._registry_uri).startswith("databricks") else 0
        create = partial(self._client.create_model_version, await_creation_for=wait)
        return self.to_version(
            self._write(create, source, run_id, stored, description=text, model_id=model_id)
        )

    def set_tag(self, key: str, value: str | None) -> None:
        if value is None:
            self._write(self._store.delete_registered_model_tag, self._key(key))
        else:
            self._write(self._store.set_registered_model_tag, self._key(key), value)

    def set_version_tags(self, version: Version, tags: dict[str, str | None]) -> None:
        """Writes only what differs; None removes a tag."""
        for key, value in tags.items():
            if value == version.tags.get(key):
                continue
            place = str(version.number), self._key(key)
            if value is None:
                self._write(self._store.delete_model_version_tag, *place)
            else:
                self._write(self._store.set_model_version_tag, *place, value)

    def set_description(self, number: int, text: str) -> None:
        self._write(self._store.update_model_version, str(number), text)

    def set_alias(self, alias: str, number: int | None) -> None:
        if number is None:
            self._write(self._store.delete_registered_model_alias, alias)
        else:
            self._write(self._store.set_registered_model_alias, alias, str(number))

    def set_stage(self, number: int, stage: str) -> None:
        """Production holds one version. Does nothing where the registry refuses stages."""
        transition = self._store.transition_model_version_stage
        try:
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
            page = self._store.search_model_versions(query, page_token=token)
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


def _unless_missing(read: Callable[..., Any], *args: Any) -> Any:
    try:
        return read(*args)
    except MlflowException as error:
        if error.error_code in MISSING:
            return None
        raise


def _matching(field: str, text: str) -> str:
    """A condition that `text` meets, and perhaps near spellings: MLflow's filters cannot escape."""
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
