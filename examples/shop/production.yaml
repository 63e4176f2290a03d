# pytest examples/shop -m smoke --starmap-env-file=examples/shop/production.yaml
base_url: "{{ getenv('SHOP_URL') }}"
username: "{{ getenv('SHOP_USER') }}"
password: "{{ getenv('SHOP_PASSWORD') }}"
timeout: 5
slowest_ms: 2000
