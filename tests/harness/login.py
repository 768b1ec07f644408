"""oauth2-proxy as the example sets it up, before an identity provider that signs anyone in with one token."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import yaml

from . import browser, kube, release
from .kube import ROOT, eventually

PROXY = "127.0.0.1:14180"


@contextlib.contextmanager
def proxied(token: str, folder: Path) -> Iterator[str]:
    """A service account's token for the audience `rekindle` stands in for an ID token. Gives the console's URL."""

    class Provider(BaseHTTPRequestHandler):
        def answer(self, body: object, status: int = 200, **headers: str) -> None:
            self.send_response(status)
            for name, value in ({"content-type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_GET(self) -> None:
            asked = parse_qs(urlsplit(self.path).query)
            if "state" not in asked:
                return self.answer(kube.api().get("/openid/v1/jwks").json())
            self.answer(
                {}, 302, location=f"{asked['redirect_uri'][0]}?{urlencode({'code': 1, 'state': asked['state'][0]})}"
            )

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            self.answer({"id_token": token, "access_token": "opaque", "token_type": "Bearer", "expires_in": 3600})

    provider = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    example = next(yaml.safe_load_all((ROOT / "examples/access/console.yaml").read_text()))
    given = dict(
        it.removeprefix("--").partition("=")[::2] for it in example["spec"]["template"]["spec"]["containers"][0]["args"]
    )
    given |= dict.fromkeys(["login-url", "redeem-url", "oidc-jwks-url"], f"http://127.0.0.1:{provider.server_port}")
    given |= {"skip-oidc-discovery": "", "oidc-issuer-url": "https://kubernetes.default.svc", "oidc-email-claim": "sub"}
    given |= {"client-id": "rekindle", "client-secret": "unused", "cookie-secret": "c" * 32, "skip-provider-button": ""}
    given |= {"http-address": PROXY, "redirect-url": f"http://{PROXY}/oauth2/callback", "upstream": browser.URL}
    (folder / "ca.crt").write_text(release.ca())

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(PROXY.split(":")[1]))) == 0

    command = ["oauth2-proxy", *(f"--{name}={value or 'true'}" for name, value in given.items())]
    with subprocess.Popen(command, env=os.environ | {"SSL_CERT_DIR": str(folder)}) as proxy:
        try:
            eventually(listens, 20)
            yield f"http://{PROXY}/"
        finally:
            proxy.terminate()
            provider.shutdown()
