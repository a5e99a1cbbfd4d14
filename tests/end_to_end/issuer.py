"""A small OpenID Connect issuer on loopback. It signs with PyJWT, which the client does not use."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "levers", "client-secret"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self, url):
        self.url = url
        self.environment = {
            "LEVERS_OIDC_ISSUER": url,
            "LEVERS_OIDC_CLIENT_ID": CLIENT_ID,
            "LEVERS_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        self._key, self._grants = new_key(), {}
        self.reset()

    def reset(self):
        self.claims = {}  # Of whoever signs in next.
        self.userinfo = {}  # What the userinfo endpoint adds to them.
        self.signing_key = self._key
        self.replies = {}  # By path, in place of the right one. None hangs up.

    def answer(self, path, fields, authorization):
        if path in self.replies:
            return self.replies[path]
        match path:
            case "/.well-known/openid-configuration":
                return 200, self._metadata()
            case "/authorize":
                return self._authorize(fields)
            case "/token":
                return self._token(fields, authorization)
            case "/userinfo" if authorization == "Bearer access-token":
                return 200, self.claims | self.userinfo
            case "/jwks":
                key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
                return 200, {"keys": [key | {"kid": "key"}]}
        return 404, {}

    def _metadata(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/jwks",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def _authorize(self, fields):
        needed = {"client_id": CLIENT_ID, "response_type": "code", "code_challenge_method": "S256"}
        if not (
            fields.items() >= needed.items() and {*fields["scope"].split()} >= {"openid", "email"}
        ):
            return 400, {"error": "invalid_request"}
        code = secrets.token_hex()
        self._grants[code] = fields
        query = urlencode({"code": code, "state": fields["state"]})
        return 302, f"{fields['redirect_uri']}?{query}"

    def _token(self, fields, authorization):
        credentials = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if authorization != f"Basic {credentials}":
            return 401, {"error": "invalid_client"}
        grant = self._grants.pop(fields["code"], {})
        digest = hashlib.sha256(fields["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        proof = {"code_challenge": challenge, "redirect_uri": fields["redirect_uri"]}
        if not grant.items() >= proof.items():
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        claims |= {"nonce": grant["nonce"]} | self.claims
        id_token = jwt.encode(claims, self.signing_key, "RS256", {"kid": "key"})
        return 200, {"access_token": "access-token", "token_type": "Bearer", "id_token": id_token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(form or url.query))
        if reply := self.server.issuer.answer(url.path, fields, self.headers["Authorization"]):
            status, content = reply
            self.send_response(status)
            if status == 302:
                self.send_header("Location", content)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@contextmanager
def running_issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.issuer = Issuer(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
