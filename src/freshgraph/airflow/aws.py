"""An Airflow AWS connection as a hook, inside a task or outside Airflow altogether."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from typing import Any

from freshgraph.errors import FreshgraphError, TransientError, UsageError


def aws_hook(conn_id: str | None, service: str, attempts: int) -> Any:
    """With no connection, credentials come from AWS's own chain."""
    from freshgraph.airflow.connections import find_connection

    # Without this look-up the hook would fall back on the machine's own credentials, which may be another account's.
    definition = find_connection(conn_id).get_uri() if conn_id else None
    return _hook(conn_id, service, attempts, definition)


@lru_cache(maxsize=16)
def _hook(conn_id: str | None, service: str, attempts: int, _definition: str | None) -> Any:
    """Kept until its connection is edited, since making a client takes longer than most pages do."""
    # Airflow's log handlers keep the stdout that they find when it is first imported.
    with redirect_stdout(sys.stderr):
        try:
            from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook
        except ImportError:
            raise UsageError("S3 and Neptune need the Amazon provider. Install freshgraph[aws].") from None
        from botocore.config import Config

        hook = AwsBaseHook(conn_id, client_type=service)
        # Given to the hook, these would replace the connection's own settings, proxies and all.
        ours = Config(retries={"mode": "standard", "total_max_attempts": attempts}, connect_timeout=10)
        hook.conn_config.botocore_config = hook.config.merge(ours)
    return hook


@contextmanager
def logging_in(conn_id: str | None) -> Iterator[None]:
    """Around what may read a profile or assume a role."""
    from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        answered = getattr(error, "response", None) or {}
        cause = answered.get("Error", {}).get("Code") or type(error).__name__
        passing = isinstance(error, ConnectionError | HTTPClientError) or "Throttl" in cause
        passing |= answered.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
        whose = f'the connection "{conn_id}"' if conn_id else "this machine"
        raise (TransientError if passing else FreshgraphError)(
            f"AWS gave no credentials for {whose} ({cause}). Check its keys, profile and role_arn."
        ) from None
