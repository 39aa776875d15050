"""Starts ZetaSQL, Google's SQL analyzer, which is distributed as a WebAssembly module.

The zetasql package's own client compiles the module anew in every process and copies messages byte by
byte, so this client uses only its module and message classes.
"""

import ctypes
import platform
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import wasmtime
import zetasql
from google.protobuf.internal import api_implementation
from google.protobuf.message_factory import GetMessageClass
from zetasql.wasi import get_wasm_path
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2

from data_ocean.cache import FileCache, get_cache_directory

messages: Any = local_service_pb2
# The resolved tree of an ordinary query exceeds protobuf's default nesting limit of 100.
api_implementation._c_module.SetAllowOversizeProtos(True)


class ZetaSqlError(Exception):
    """An error from ZetaSQL. Its message ends in `[at line:column]` if it has a source position."""

    def __init__(self, message: str, is_crash: bool = False) -> None:
        super().__init__(message)
        self.is_crash = is_crash  # A crash discards registered catalogs and prepared expressions.


class ZetaSql:
    """One instance of the WebAssembly module. Not thread-safe."""

    def __init__(self, engine: wasmtime.Engine, module: wasmtime.Module) -> None:
        self._engine, self._module = engine, module
        self._instantiate()

    def _instantiate(self) -> None:
        wasi_config = wasmtime.WasiConfig()
        wasi_config.preopen_dir(str(files("tzdata") / "zoneinfo"), "/usr/share/zoneinfo")
        self._store = wasmtime.Store(self._engine)
        self._store.set_wasi(wasi_config)
        linker = wasmtime.Linker(self._engine)
        linker.define_wasi()
        self._exports: Any = linker.instantiate(self._store, self._module).exports(self._store)
        self._call_export("_initialize")
        # Shared memory is never relocated, so its address stays valid.
        memory: Any = self._exports["memory"]
        self._memory = ctypes.addressof(memory.data_ptr().contents)

    def _call_export(self, function: str, *arguments: int) -> int:
        return (self._exports[function](self._store, *arguments) or 0) & 0xFFFFFFFF

    def call(self, method: str, request: Any) -> Any:
        """Call a method of ZetaSQL's local service, such as Analyze. Raises ZetaSqlError on failure."""
        data = request.SerializeToString()
        size_address = self._call_export("wasm_malloc", 4 + len(data))
        ctypes.memmove(self._memory + size_address + 4, data, len(data))
        try:
            response_address = self._call_export(
                f"ZetaSqlLocalService_{method}", size_address + 4, len(data), size_address
            )
        except (wasmtime.Trap, wasmtime.WasmtimeError):
            self._instantiate()  # A trap can leave the instance's memory corrupted.
            raise ZetaSqlError("ZetaSQL crashed", is_crash=True) from None
        size = ctypes.c_uint32.from_address(self._memory + size_address).value
        self._call_export("wasm_free", size_address)
        if not response_address:
            error = self._read_memory(
                self._call_export("wasm_get_last_error"), self._call_export("wasm_get_last_error_size")
            )
            raise ZetaSqlError(re.sub(r"^Code: \d+, Message: ", "", error.decode(errors="replace")))
        response = self._read_memory(response_address, size)
        self._call_export("wasm_free", response_address)
        return _get_response_class(method).FromString(response)

    def _read_memory(self, address: int, size: int) -> bytes:
        return ctypes.string_at(self._memory + address, size)


@cache
def _get_response_class(method: str) -> Any:
    service = messages.DESCRIPTOR.services_by_name["ZetaSqlLocalService"]
    return GetMessageClass(service.methods_by_name[method].output_type)


def start_zetasql(log_progress: Callable[[str], None] = lambda _: None) -> ZetaSql:
    """Return a new instance. The first start on a machine compiles the module and calls `log_progress`."""
    config = wasmtime.Config()
    config.shared_memory = True
    engine = wasmtime.Engine(config)
    return ZetaSql(engine, _load_module(engine, log_progress))


def _load_module(engine: wasmtime.Engine, log_progress: Callable[[str], None]) -> wasmtime.Module:
    """Memory-map the compiled module from the file cache. Wasmtime's own cache decompresses it each time."""
    file_cache = FileCache(get_cache_directory("analyzer"))

    @cache
    def compile_module() -> wasmtime.Module:
        log_progress(
            f"Compiling Google's SQL analyzer into {file_cache.directory}. "
            "This takes about 15 s, once per machine."
        )
        return wasmtime.Module.from_file(engine, get_wasm_path())

    def deserialize_module(path: Path) -> wasmtime.Module | None:
        with suppress(wasmtime.WasmtimeError):  # Corrupt, or built for another wasmtime version or CPU.
            return wasmtime.Module.deserialize_file(engine, str(path))
        return None

    try:
        return file_cache.load_artifact(
            f"zetasql-{zetasql.__version__}-{platform.machine()}.cwasm",
            load=deserialize_module,
            build=lambda path: path.write_bytes(compile_module().serialize()),
        )
    except OSError:  # The cache directory is not writable.
        return compile_module()
