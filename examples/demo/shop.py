"""A shop's web API: REST, GraphQL, server-sent events, a WebSocket and a webhook."""

import asyncio
import base64
import hmac
import itertools
import json
import secrets

import graphql
from aiohttp import ClientError, ClientSession, web
from yarl import URL

from .background import HOST

PAYMENT_SECRET = "demo-signing-key"
LOGO = b"\x89PNG\r\n\x1a\n demo logo"
SCHEMA = graphql.build_schema("""
    type Product { id: Int!, name: String!, price: Float! }
    type Query { product(id: Int!): Product }
""")
CATALOG = {"Tea": 4.5, "Coffee": 7, "Cocoa": 5.25, "Mate": 6, "Chai": 4.75}


def refuse(status, message):
    return web.json_response({"ok": False, "error": message}, status=status)


class Shop:
    def __init__(self, user, password, post_office):
        self.passwords = {user: password}
        self.post_office = post_office
        self.products = {
            id: {"id": id, "name": name, "price": price} for id, (name, price) in enumerate(CATALOG.items(), 1)
        }
        self.ids = itertools.count(100)
        self.tokens, self.orders, self.buyers, self.signups, self.listeners = {}, {}, {}, {}, set()

    def signed_in(self, request):
        """Return the name of the user who sent the request, or None."""
        name = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return name if name in self.passwords else None

    def new_token(self, name):
        self.tokens[token := secrets.token_hex(16)] = name
        return token

    async def health(self, request):
        return web.json_response({"ok": True, "version": "1.4.2"})

    async def sign_in(self, request):
        given = await request.json()
        if given not in [{"username": name, "password": password} for name, password in self.passwords.items()]:
            return refuse(401, "wrong user name or password")
        return web.json_response({"ok": True, "data": {"token": self.new_token(given["username"])}})

    async def create_user(self, request):
        given = await request.json()
        if given["username"] in self.passwords:
            return refuse(409, "the name is taken")
        self.passwords[given["username"]] = given["password"]
        return web.json_response({"name": given["username"], "token": self.new_token(given["username"])}, status=201)

    async def delete_user(self, request):
        if self.signed_in(request) != request.match_info["name"]:
            return refuse(403, "users delete only themselves")
        del self.passwords[request.match_info["name"]]
        return web.Response(status=204)

    async def profile(self, request):
        name = self.signed_in(request)
        return web.json_response({"name": name.title(), "roles": ["buyer"]}) if name else refuse(401, "sign in")

    async def list_products(self, request):
        start = int(request.query.get("after", 0))
        page = list(self.products.values())[start : start + 2]
        following = start + 2 if start + 2 < len(self.products) else None
        links = {"Link": f'</api/products?after={following}>; rel="next"'} if following else {}
        return web.json_response({"products": page, "next": following}, headers=links)

    async def product(self, request):
        found = self.products.get(int(request.match_info["id"]))
        return web.json_response(found) if found else refuse(404, "no such product")

    async def create_order(self, request):
        if not self.signed_in(request):
            return refuse(401, "sign in")
        given = await request.json()
        if (
            given.get("product") not in self.products
            or not isinstance(given.get("quantity"), int)
            or given["quantity"] < 1
        ):
            return refuse(422, "give a product and a quantity from 1")
        order = self.priced({"id": next(self.ids), **given})
        self.buyers[order["id"]] = self.signed_in(request)
        for listener in list(self.listeners):
            await listener.send_json({"type": "order_created", "order": order})
        return web.json_response(order, status=201)

    def priced(self, order):
        self.orders[order["id"]] = {**order, "total": self.products[order["product"]]["price"] * order["quantity"]}
        return self.orders[order["id"]]

    async def order(self, request):
        if not self.signed_in(request):
            return refuse(401, "sign in")
        if (order := self.orders.get(int(request.match_info["id"]))) is None:
            return refuse(404, "no such order")
        if self.buyers[order["id"]] != self.signed_in(request):
            return refuse(403, "the order is somebody else's")
        if request.method == "DELETE":
            del self.orders[order["id"]]
            return web.Response(status=204)
        return web.json_response(self.priced({**order, **await request.json()}) if request.method == "PATCH" else order)

    async def pay(self, request):
        signed = request.headers.get("X-Timestamp", "").encode() + b"." + await request.read()
        if request.headers.get("X-Signature") != hmac.new(PAYMENT_SECRET.encode(), signed, "sha256").hexdigest():
            return refuse(403, "bad signature")
        return web.json_response({"status": "paid", "amount": (await request.json())["amount"]})

    async def add_hook(self, request):
        """Tell the target of a payment, at once, in a signed call. Only this machine is ever called."""
        target = URL((await request.json())["target"])
        if target.host != HOST:
            return refuse(422, f"the demo calls only {HOST}")
        body = json.dumps({"event": "paid", "amount": 12.5}).encode()
        signature = hmac.new(PAYMENT_SECRET.encode(), body, "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "X-Signature": signature}
        try:
            async with (
                ClientSession() as client,
                client.post(target, data=body, headers=headers, allow_redirects=False) as answer,
            ):
                return web.json_response({"delivered": answer.status}, status=201)
        except ClientError:
            return refuse(502, "the target did not answer")

    async def sign_up(self, request):
        address, code = (await request.json())["email"], secrets.token_hex(8)
        self.signups[code] = address
        link = request.url.with_path("/api/verify").with_query(code=code)
        head = f"From: shop@example.com\r\nTo: {address}\r\nSubject: Confirm your address"
        mail = f"{head}\r\n\r\nOpen {link} to finish.\r\n"
        # Mail takes a moment, as it does in life.
        asyncio.get_running_loop().call_later(
            0.1, lambda: asyncio.ensure_future(self.post_office.deliver(mail.encode()))
        )
        return web.json_response({"status": "pending"}, status=202)

    async def verify(self, request):
        address = self.signups.pop(request.query.get("code"), None)
        return web.json_response({"verified": address}) if address else refuse(410, "the link is used up")

    async def query(self, request):
        given, root = await request.json(), {"product": lambda info, id: self.products.get(id)}
        result = await graphql.graphql(
            SCHEMA,
            given["query"],
            root,
            variable_values=given.get("variables"),
            operation_name=given.get("operationName"),
        )
        return web.json_response(result.formatted)

    async def chat(self, request):
        prompt = (await request.json())["prompt"]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for word in ("You ", "asked ", "about ", prompt, "."):
            await response.write(f"event: delta\ndata: {json.dumps({'text': word})}\n\n".encode())
        await response.write(b"event: done\ndata: {}\n\n")
        return response

    async def updates(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            async for message in socket:
                if message.data == "ping":
                    await socket.send_str("pong")
                elif message.json() == {"subscribe": "orders"}:
                    self.listeners.add(socket)
                    await socket.send_json({"type": "subscribed"})
        finally:
            self.listeners.discard(socket)
        return socket

    async def logo(self, request):
        return web.Response(body=LOGO, content_type="image/png")


def make_warehouse(password):
    """Return a second service, which takes OAuth2 tokens that it gives to the client `shop`."""
    tokens = set()

    async def issue_token(request):
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(f"shop:{password}".encode()).decode():
            return web.json_response({"error": "invalid_client"}, status=401)
        tokens.add(token := secrets.token_hex(16))
        return web.json_response({"access_token": token, "token_type": "Bearer", "expires_in": 3600})

    async def stock(request):
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in tokens:
            return refuse(401, "send a token")
        return web.json_response({"product": int(request.match_info["id"]), "count": 12})

    app = web.Application()
    app.add_routes([web.post("/oauth/token", issue_token), web.get(r"/stock/{id:\d+}", stock)])
    return app


def make_app(user, password, post_office):
    shop, app = Shop(user, password, post_office), web.Application()
    app.add_routes(
        [
            web.get("/health", shop.health),
            web.get("/logo.png", shop.logo),
            web.post("/api/login", shop.sign_in),
            web.post("/api/users", shop.create_user),
            web.delete("/api/users/{name}", shop.delete_user),
            web.get("/api/profile", shop.profile),
            web.get("/api/products", shop.list_products),
            web.get(r"/api/products/{id:\d+}", shop.product),
            web.post("/api/orders", shop.create_order),
            web.route("*", r"/api/orders/{id:\d+}", shop.order),
            web.post("/api/payments", shop.pay),
            web.post("/api/hooks", shop.add_hook),
            web.post("/api/signup", shop.sign_up),
            web.get("/api/verify", shop.verify),
            web.post("/graphql", shop.query),
            web.post("/chat", shop.chat),
            web.get("/updates", shop.updates),
        ]
    )
    return app
