"""Calls the controller's HTTP server as a user."""

import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness import PATIENCE

SLURM, DB = "/slurm/v0.0.45", "/slurmdb/v0.0.45"


@dataclass
class Response:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def complaint(self):
        return self.status, " ".join(f"{error['error']}: {error['description']}" for error in self.json["errors"])


class Web:
    def __init__(self, shell, user=None, *words):
        self.shell = shell
        self.url = shell.run("sluice", "dashboard", "--url").strip()
        self.token = shell.run("scontrol", "token", *words, user=user).strip().removeprefix("SLURM_JWT=")

    def open(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)
        headers = {"X-SLURM-USER-TOKEN": self.token, "Connection": "close"} | (headers or {})
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection.getresponse()

    def send(self, *request, **options):
        with self.open(*request, **options) as response:
            return Response(response.status, dict(response.headers), response.read().decode())

    def ask(self, *request, **options):
        response = self.send(*request, **options)
        assert response.status == 200, (request, response.complaint)
        return response.json

    def describe(self, script="true", **job):
        return {"job": {"script": f"#!/bin/sh\n{script}", "current_working_directory": str(self.shell.work),
                        "environment": ["PATH=/usr/bin:/bin"]} | job}

    def submit(self, script="true", **job):
        return self.ask("POST", f"{SLURM}/job/submit", self.describe(script, **job))["job_id"]
