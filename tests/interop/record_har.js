// Shops in Chromium, and saves what it sent as a HAR: node record_har.js PLAYWRIGHT CHROMIUM URL PASSWORD FILE
const [playwright, executablePath, url, password, path] = process.argv.slice(2);

async function shop(password) {
  const call = async (method, path, body, token) => {
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const answer = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
    return answer.status === 204 ? null : answer.json();
  };
  await new Promise((done) => Object.assign(new Image(), { onload: done, onerror: done, src: "/logo.png" }));
  const { token } = (await call("POST", "/api/login", { username: "ada", password })).data;
  const { products } = await call("GET", "/api/products");
  const order = await call("POST", "/api/orders", { product: products[1].id, quantity: 2 }, token);
  await call("PATCH", `/api/orders/${order.id}`, { quantity: 3 }, token);
  await call("DELETE", `/api/orders/${order.id}`, null, token);
  await call("GET", `/api/orders/${order.id}`, null, token);
}

(async () => {
  // No name resolves, so that the browser reaches nothing but the shop.
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  args.push("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
  const browser = await require(playwright).chromium.launch({ executablePath, args });
  const context = await browser.newContext({ recordHar: { path } });
  const page = await context.newPage();
  await page.goto(`${url}/health`);
  await page.evaluate(shop, password);
  await context.close();
  await browser.close();
})();
