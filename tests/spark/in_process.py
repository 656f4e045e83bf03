"""A stand-in for Spark that runs the same tasks one after another, to test the planner without a JVM."""

from freshgraph.engine.spark.job import job_of, parts_from
from freshgraph.engine.spark.task import START


class InProcess:
    def __init__(self, settings):
        self.settings = settings

    def run(self, relation, columns, folder):
        return parts_from(self._messages(job_of(relation, columns, folder, self.settings)))

    def _messages(self, job):
        # Backwards, since a shuffle promises no order.
        arriving = [message for earlier in job.earlier for message in self._messages(earlier)][::-1]
        for task in range(job.stage.tasks):
            yield from job.stage.run([*(each for each in arriving if each[0] == task), (task, START, "", 0, b"")])
