"""The grpcurl line of a failure makes the same call."""

import re
import subprocess

import grpc
import pytest
from daemons import find_program
from demo.stock import PROTO, Stock, grpc_server, load_types
from demo.tls import Authority


@pytest.mark.parametrize("types", [{}, {"proto": str(PROTO)}], ids=["reflection", "proto"])
def test_the_line_of_a_failure_runs(starmap, tmp_path, types):
    find_program("grpcurl")
    authority = Authority(tmp_path)
    pem = authority.server_file.read_bytes()
    service = load_types(PROTO.parent, PROTO.name).FindServiceByName("demo.Stock")
    with grpc_server(service, Stock(), grpc.ssl_server_credentials([(pem, pem)])) as port:
        request = {
            "url": f"grpcs://127.0.0.1:{port}",
            "verify": str(authority.ca_file),
            "rpc": "demo.Stock/Check",
            "proto": None,
            "headers": {"x-note": "it's $HOME"},
            "sends": [{"json": {"product": "Tea"}}, {"json": {"product": "it's 茶"}}],
        }
        with pytest.raises(AssertionError) as failure:
            starmap.request(request | types)
        (line,) = re.findall(r"grpcurl .*", str(failure.value))
        done = subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=False)
    assert '"on_hand": 12' in done.stdout or '"onHand": 12' in done.stdout
    assert "no such product: it's 茶" in done.stderr
