"""`python -m demo run` plays the example through its DAGs; `python -m demo up` then serves Airflow."""

import argparse
import os
import shlex
import signal
import sys
import time
from pathlib import Path

import filelock
from rich.console import Console

from demo.instance import CHECKOUT, AirflowFailure, Instance, free_port
from demo.replay import replay, today
from demo.report import report, show_alerts
from demo.servers import Servers
from demo.sources import connections, publish


def run(instance: Instance, console: Console) -> None:
    report(replay(instance, console), instance.project, console)
    program = Path(sys.executable).with_name("freshgraph")
    command = shlex.join([os.path.relpath(program), "--project", os.path.relpath(instance.project)])
    console.print(
        "\nNext:\n"
        f"  {command} review list  # bad data, conflicts, a jump and the drift\n"
        f"  {command} show companies C007  # the company that came back\n"
        f"  {command} show companies C017  # one company from two sources\n"
        "  make up  # these runs and the alert in the Airflow UI",
    )
    show_alerts(instance.project, console)


def up(instance: Instance, console: Console) -> None:
    played = replay(instance, console)
    console.print("Starting Airflow's servers, which takes about half a minute.")
    with Servers(instance) as servers:
        show_alerts(instance.project, console, instance.url)
        console.print(f"\nAirflow is at {instance.url}")
        console.print(f"Log in as admin with the password {instance.passwords['admin']}")
        console.print("Ctrl-C stops it.")
        published = played.reached
        try:
            while True:
                servers.check()
                # The scheduled runs of a new day need that day's files.
                if published != today():
                    published = today()
                    publish(played.ecosystem, published, instance.project)
                time.sleep(1)
        except KeyboardInterrupt:
            console.print("\nStopping Airflow, which takes some seconds.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument("command", choices=["run", "up"])
    parser.add_argument("--project", type=Path, default=CHECKOUT / "include", help="a copy of include/")
    parser.add_argument("--home", type=Path, default=CHECKOUT / ".airflow", help="Airflow's own folder")
    parser.add_argument("--port", type=int, default=8080, help="a free port is used if this one is taken")
    options = parser.parse_args()

    # However we are told to stop, the servers must be stopped too.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.default_int_handler)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    project, home = options.project.resolve(), options.home.resolve()
    instance = Instance(home, project, port=free_port(options.port), env=connections(project))
    try:
        with filelock.FileLock(home / "demo.lock", timeout=0):
            {"run": run, "up": up}[options.command](instance, console)
    except filelock.Timeout:
        sys.exit(f"Another `make demo` or `make up` is using {home}. Stop that one first.")
    except AirflowFailure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
