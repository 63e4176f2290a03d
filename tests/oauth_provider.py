"""An OAuth2 provider and a protected API, both by Authlib."""

import secrets
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import flask
from authlib.integrations.flask_oauth2 import AuthorizationServer, ResourceProtector, current_token
from authlib.oauth2.rfc6749 import grants
from authlib.oauth2.rfc6750 import BearerTokenValidator
from werkzeug.serving import make_server

SECRET = "s3cr:et/+ %é-of-the-client"
PASSWORD = "pass w&ord=of+ada"
LIFETIMES = {"brief": 2}


@dataclass
class Client:
    """The name says how it logs in: `post` in the body, `public` without a secret, and any other by Basic auth."""

    name: str

    def get_client_id(self):
        return self.name

    def check_client_secret(self, secret):
        return secret == SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == {"post": "client_secret_post", "public": "none"}.get(self.name, "client_secret_basic")

    def check_grant_type(self, grant_type):
        return True

    def get_allowed_scope(self, scope):
        return scope or ""


@dataclass
class Token:
    owner: str
    scope: str
    expires_at: float

    def is_expired(self):
        return time.time() > self.expires_at

    def is_revoked(self):
        return False

    def get_scope(self):
        return self.scope


class ClientCredentials(grants.ClientCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = ("client_secret_basic", "client_secret_post")


class Password(grants.ResourceOwnerPasswordCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = ("client_secret_basic", "none")

    def authenticate_user(self, username, password):
        return username if password == PASSWORD else None


@dataclass
class Provider:
    url: str = ""
    tokens: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)


def make_app(provider):
    app = flask.Flask(__name__)

    def issue(client, grant_type, user=None, scope=None, **unused):
        lifetime, text = LIFETIMES.get(client.name, 3600), secrets.token_hex(16)
        provider.tokens[text] = Token(user or client.name, scope or "", time.time() + lifetime)
        return {"token_type": "Bearer", "access_token": text, "expires_in": lifetime}

    class Validator(BearerTokenValidator):
        def authenticate_token(self, token_string):
            return provider.tokens.get(token_string)

    server = AuthorizationServer(app, query_client=Client, save_token=lambda token, request: None)
    server.register_token_generator("default", issue)
    server.register_grant(ClientCredentials)
    server.register_grant(Password)
    protected = ResourceProtector()
    protected.register_token_validator(Validator())
    app.before_request(lambda: provider.calls.append(flask.request.path))

    @app.post("/token")
    def token():
        time.sleep(float(flask.request.args.get("delay", 0)))
        return server.create_token_response()

    @app.get("/me")
    @protected()
    def me():
        return {"owner": current_token.owner, "scope": current_token.scope}

    return app


@contextmanager
def running():
    provider = Provider()
    server = make_server("127.0.0.1", 0, make_app(provider), threaded=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    provider.url = f"http://127.0.0.1:{server.port}"
    yield provider
    server.shutdown()
    server.server_close()
