"""A model hub on this machine, with one repository whose commits are directories."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants, hf_api


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path, commits = self.path.partition("?")[0], self.server.commits
        for fragment, status in self.server.failures.items():
            if fragment in path:
                return status and self.send_error(status)  # None closes the connection
        commit = next((commit for commit in commits if commit in path), list(commits)[-1])
        files = {
            file.relative_to(commits[commit]).as_posix(): file.read_bytes()
            for file in commits[commit].rglob("*.*")
        }
        if "/resolve/" in path:
            body = files[path.partition("/resolve/")[2].partition("/")[2]]
        elif "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": compute_hash(content)}
                for name, content in files.items()
            ]
            body = json.dumps(entries).encode()
        else:
            body = json.dumps({"id": "test/model", "sha": commit}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", compute_hash(body))
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def compute_hash(content):
    return hashlib.sha1(content).hexdigest()


@contextmanager
def serve_hub(monkeypatch, cache_directory):
    """Point the hub's client at a server, and give it an empty cache.

    ``commits`` maps each commit to its directory, the latest last. ``failures`` maps a part of a
    URL to an HTTP status. ``requests`` lists the requested paths.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commits, server.failures, server.requests = {}, {}, []
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache_directory / "hub"))
        monkeypatch.setenv("KGCOMPLETE_CACHE", str(cache_directory / "text"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
