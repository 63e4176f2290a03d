"""The shop's warehouse, as a gRPC service with reflection."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection

from .background import HOST

PROTO = Path(__file__).with_name("stock.proto")
ON_HAND = {"Tea": 12, "Coffee": 3, "Cocoa": 0}
_HANDLERS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class Stock:
    def Get(self, query, context):
        if query.product not in ON_HAND:
            context.abort(grpc.StatusCode.NOT_FOUND, f"no such product: {query.product}")
        return {"product": query.product, "on_hand": ON_HAND[query.product]}

    def List(self, query, context):
        for product, on_hand in ON_HAND.items():
            yield {"product": product, "on_hand": on_hand}

    def Weigh(self, queries, context):
        return {"grams": sum(250 * self.Get(query, context)["on_hand"] for query in queries)}

    def Check(self, queries, context):
        for query in queries:
            yield self.Get(query, context)


def load_types(folder, *names):
    """Compile .proto files, so that the demo needs no generated code."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "types")
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", f"-o{output}", *names]
        subprocess.run(protoc, cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool


def handler_for(method, implementation):
    """Serve a method whose implementation answers with plain dicts."""
    question, answer = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    make = _HANDLERS[method.client_streaming, method.server_streaming]
    return make(implementation, question.FromString, lambda fields: answer(**fields).SerializeToString())


@contextmanager
def grpc_server(service, implementation, credentials=None, reflects=True, port=0, interceptors=()):
    """Yield the port of a server for one service."""
    handlers = {method.name: handler_for(method, getattr(implementation, method.name)) for method in service.methods}
    server = grpc.server(
        ThreadPoolExecutor(16), [grpc.method_handlers_generic_handler(service.full_name, handlers)], interceptors
    )
    if reflects:
        reflection.enable_server_reflection([service.full_name], server, service.file.pool)
    address = f"{HOST}:{port}"
    port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    server.start()
    try:
        yield port
    finally:
        server.stop(None).wait()


def stock_server():
    return grpc_server(load_types(PROTO.parent, PROTO.name).FindServiceByName("demo.Stock"), Stock())
