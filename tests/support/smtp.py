"""A real mail server on loopback, which keeps what it is sent."""

import email
import email.policy
import json
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from demo.instance import HOST, free_port


class Mailbox:
    def __init__(self, port):
        self.port = port
        self.messages = []
        """Each is an `EmailMessage`."""
        self.refusals = 0
        """How many more mails to turn away with a temporary error."""

    @property
    def env(self):
        """Defines Airflow's default SMTP connection as this server."""
        extra = {"from_email": "freshgraph@example.com", "disable_ssl": True, "disable_tls": True, "retry_limit": 0}
        connection = {"conn_type": "smtp", "host": HOST, "port": self.port, "extra": extra}
        return {"AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(connection)}

    @property
    def subjects(self):
        return [str(message["Subject"]) for message in self.messages]

    @property
    def bodies(self):
        """As HTML."""
        return [message.get_body().get_content() for message in self.messages]

    async def handle_DATA(self, _server, _session, envelope):
        if self.refusals:
            self.refusals -= 1
            return "451 Try again later"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def smtp_server():
    mailbox = Mailbox(free_port())
    controller = Controller(mailbox, hostname=HOST, port=mailbox.port, server_hostname="localhost", ready_timeout=30)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
