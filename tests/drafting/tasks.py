"""Twenty prose tasks for the demo shop. Each has the request that it must send, and an answer that must fail it."""

from collections import namedtuple

ProseTask = namedtuple("ProseTask", "text request wrong_status wrong_body")
TEA = {"id": 1, "name": "Tea", "price": 4.5}
GET_TEA = "```yaml\nrequest: {url: /api/products/1}\n```\n\n"
GET_PAGE = "```yaml\nrequest: {url: /api/products}\n```\n\n"
GET_HEALTH = "```yaml\nrequest: {url: /health}\n```\n\n"
PAGE = {"products": [TEA, TEA], "next": 2}

TASKS = {
    # Bodies that are only prose
    "health": ProseTask("Get /health. It must answer 200.", "GET /health", 202, {}),
    "version": ProseTask("Get /health. Its version must be 1.4.2.", "GET /health", 200, {"ok": True, "version": "2"}),
    "name": ProseTask("Fetch /api/products/2, whose name is Coffee.", "GET /api/products/2", 200, TEA),
    "price": ProseTask("The product at /api/products/1 costs less than 5.", "GET /api/products/1", 200, TEA | {"price": 6}),
    "missing": ProseTask("Asking for /api/products/99 gives a 404.", "GET /api/products/99", 200, TEA),
    "guest": ProseTask("Without a token, a GET of /api/profile is refused with 401.", "GET /api/profile", 200, {}),
    "page": ProseTask("List /api/products. The list products has two entries.", "GET /api/products", 200, PAGE | {"products": [TEA]}),
    "param": ProseTask("Get /api/products with the param after set to 4. Then next is null.", "GET /api/products?after=4", 200, PAGE),
    "signup": ProseTask('Post the email "bo@example.com" as JSON to /api/signup. It answers 202.', "POST /api/signup", 200, {}),
    "login": ProseTask("Log in by a POST to /api/login with the username {{ env.username }} and the password {{ env.password }}. It must answer 200.", "POST /api/login", 202, {}),
    "order": ProseTask("Post product 1 and quantity 2 to /api/orders without a token. Expect 401.", "POST /api/orders", 201, {}),
    "literal": ProseTask('Get /api/products/3, and see that `response.body_json.name == "Cocoa"` holds.', "GET /api/products/3", 200, TEA),
    "logo": ProseTask("Download /logo.png. Its content-type header is image/png.", "GET /logo.png", 200, {}),
    "chinese": ProseTask("请求 /api/products/4，商品的名称是 Mate。", "GET /api/products/4", 200, TEA),
    # Acceptance, rules and todos beside a step
    "accept_status": ProseTask(f"{GET_HEALTH}Acceptance: the status is 200.", "GET /health", 202, {}),
    "accept_name": ProseTask(f"{GET_TEA}Acceptance: the name is Tea.", "GET /api/products/1", 200, TEA | {"name": "Mate"}),
    "accept_two": ProseTask(f"{GET_TEA}Acceptance:\n\n- The id is 1.\n- The price is above 4.", "GET /api/products/1", 200, TEA | {"price": 3}),
    "rule_price": ProseTask(f"# rule: The price must be under 5.\n\n{GET_TEA}", "GET /api/products/1", 200, TEA | {"price": 6}),
    "rule_next": ProseTask(f"# rule: The field next is 2.\n\n{GET_PAGE}", "GET /api/products", 200, PAGE | {"next": 4}),
    "todo": ProseTask(f"{GET_HEALTH}```js todo\npm.expect(pm.response.json().ok).to.be.true;\n```", "GET /health", 200, {"ok": False}),
}  # fmt: skip
