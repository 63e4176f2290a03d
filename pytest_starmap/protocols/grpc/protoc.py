"""Compiles the file that `proto` names."""

from __future__ import annotations

import functools
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import descriptor_pb2

from pytest_starmap import Exchange, Fault

from .schema import ProtoTypes


@dataclass(frozen=True)
class Compiled:
    schema: ProtoTypes
    import_paths: list[Path]  # the folders in which the file and its imports were found


def compiled(path: Path, exchange: Exchange) -> Compiled:
    try:
        return compile_file(path)
    except Fault as fault:
        raise exchange.fault("proto", fault.cause, fault.fix) from None


def compile_file(path: Path) -> Compiled:
    try:
        result = _compile_once(path, path.stat().st_mtime_ns)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Fault(f"can't read {path}: {reason}", "check the path; a starmap's paths start at its folder") from None
    if isinstance(result, str):
        missing = "File not found" in result
        fix = "imports are looked for in the file's folder, and in each folder above it" if missing else ""
        raise Fault(f"{path.name} does not compile: {result}", fix)
    return result


@functools.lru_cache(maxsize=64)
def _compile_once(path: Path, modified: int) -> Compiled | str:
    """Return the compiled file, or else the compiler's complaints. `modified` only keeps the cache fresh."""
    path = path.resolve()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "types")
        # The compiler gets a process of its own, since its module installs import hooks, and it writes to stderr.
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", "--include_imports", f"-o{output}"]
        # Relative folders keep protoc from splitting a name at `:` or `=`.
        command += [f"-I{Path('.', *['..'] * level)}" for level in range(len(path.parents))]
        done = subprocess.run([*command, f"./{path.name}"], cwd=path.parent, capture_output=True, check=False)
        if done.returncode != 0:
            return "; ".join(done.stderr.decode(errors="replace").splitlines()[:3])
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    homes = {next((home for home in path.parents if (home / file.name).exists()), None) for file in files}
    schema = ProtoTypes()
    schema.add(files)
    return Compiled(schema, [home for home in path.parents if home in homes])
