"""The calls into MLflow that have no public equivalent, each with its reason."""

from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests import Response


def ask_once(server: str, timeout: float) -> Response:
    """Ask a server for its default experiment, once, with the credentials that MLflow would send.

    `MlflowClient` takes its retries and timeout from the environment alone, and hides the status
    and content type that tell MLflow from a sign-in page.
    """
    return http_request(
        get_default_host_creds(server),
        "/api/2.0/mlflow/experiments/get",
        "GET",
        params={"experiment_id": "0"},
        max_retries=0,
        timeout=timeout,
        raise_on_status=False,
    )
