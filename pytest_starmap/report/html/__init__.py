"""The HTML report: one page that needs nothing but a browser.

`steps` turns a test's outcomes into the plain, masked data of `records`, which can travel between processes. `fitting`
cuts a large run's data to size, and `page` puts it in a page with `page.css` and `page.js`, which draws it.
"""
