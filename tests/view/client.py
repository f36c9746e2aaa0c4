"""A running `trace view`, and requests to it."""

import http.client
import json
import signal
from contextlib import closing
from urllib.parse import urlencode, urlsplit

from harness import finish, start, wait_until
from processes import signal_job


class Viewer:
    def __init__(self, trace, report, *options, **start_options):
        self.process = start([trace, "view", report, *options], report.parent, **start_options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, finish(self.process, status=None).stderr
        self.port = urlsplit(self.url).port
        self.root = urlsplit(self.url).path

    def fetch(self, path, body=None, method=None, **headers):
        """Returns the status, the body and the headers."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as link:
            link.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = link.getresponse()
            return response.status, response.read(), response.headers

    def route(self, name, body=None, **parameters):
        """Returns the status and the body. `start_` and the like stand for Python's keywords."""
        query = urlencode({key.rstrip("_"): value for key, value in parameters.items()})
        return self.fetch(f"{self.root}api/v1/{name}?{query}", body)[:2]

    def ask(self, name, body=None, **parameters):
        status, answer = self.route(name, body, **parameters)
        assert status == 200, answer
        return json.loads(answer)

    def await_analysis(self):
        wait_until(lambda: self.ask("analyze", "")["analysis"] != "running")
        assert self.ask("report")["analysis"] == "ready"

    def stop(self):
        """Returns what it wrote to standard error."""
        signal_job(self.process, signal.SIGTERM)
        return finish(self.process, status=-signal.SIGTERM).stderr
