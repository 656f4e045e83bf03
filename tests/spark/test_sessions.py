"""The command line, with a session of its own and through Spark Connect."""

import os
import socket

import pytest

from tests.promises.helpers import DAY1, table
from tests.spark.two_executors import ON_LOOPBACK, two_executors

pytestmark = pytest.mark.thorough


def refresh(ws, **spark):
    ws.mapping()
    ws.write(f"data/crm/{DAY1}.csv", table("1,Acme", "2,Apex", "3,Zoë"))
    ws.settings(engine="spark", spark={"rows_per_task": 2, "max_tasks": 2, **spark})
    return ws.cli("refresh", "--date", DAY1, env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"})


def test_a_session_of_its_own(ws):
    done = refresh(ws, master="local[1]", conf=ON_LOOPBACK)
    assert done.returncode == 0, done.stderr
    assert ws.values() == ["Acme", "Apex", "Zoë"]


def test_a_master_that_spark_does_not_know_is_explained(ws):
    done = refresh(ws, master="nonsense", shared=".", conf=ON_LOOPBACK)
    assert done.returncode == 1
    assert "Spark at nonsense did not start" in done.stderr


def test_spark_connect(ws):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.adaptive.enabled": "true",
    }
    with two_executors(**server):
        done = refresh(ws, remote=f"sc://127.0.0.1:{port}", shared=".")
    assert done.returncode == 0, done.stderr
    assert ws.values() == ["Acme", "Apex", "Zoë"]
