"""Starts the servers. A team whose servers are running anyway puts these values into its env file instead."""

import httpx
import pytest
from daemons import gitea, minio


@pytest.fixture(scope="session")
def starmap_env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with gitea(folder / "gitea") as forge, minio(folder / "minio") as storage:
        swagger = folder / "swagger.json"
        swagger.write_bytes(httpx.get(f"{forge.url}/swagger.v1.json", trust_env=False).content)
        yield {
            "base_url": f"{forge.url}/api/v1",
            "http": {"openapi": {"file": str(swagger)}},
            "root_password": forge.password,
            "minio_url": storage.url,
            "minio_password": storage.password,
        }
