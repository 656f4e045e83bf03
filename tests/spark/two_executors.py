"""Real Spark with two executor processes, on loopback alone."""

import os
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.support.needs import need

MASTER = "local-cluster[2,1,1024]"
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
ON_LOOPBACK = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": QUICK_JAVA,
    "spark.executor.extraJavaOptions": QUICK_JAVA,
}


@contextmanager
def two_executors(**more):
    need(shutil.which("java"), "Java")
    import pyspark
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as home:
        # The workers write their logs under SPARK_HOME, which should not be the installed package.
        for folder in ("bin", "jars", "python"):
            Path(home, folder).symlink_to(Path(pyspark.__file__).with_name(folder))
        Path(home, "RELEASE").touch()
        patch.setenv("SPARK_HOME", home)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        conf = ON_LOOPBACK | {"spark.ui.showConsoleProgress": "false", "spark.sql.adaptive.enabled": "false"}
        session = SparkSession.builder.master(MASTER).config(map=conf | more).getOrCreate()
        gateway = session.sparkContext._gateway
        try:
            yield session
        finally:
            started = psutil.Process(gateway.proc.pid).children(recursive=True)
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait(60)
            pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def executor_of(pid):
    """The executor JVM that a Python process works for, if any."""
    for parent in psutil.Process(pid).parents():
        if parent.pid != os.getpid() and any("CoarseGrainedExecutorBackend" in word for word in parent.cmdline()):
            return parent.pid
    return None
