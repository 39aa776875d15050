"""Start-up of ZetaSQL. The compilation tests use an empty WebAssembly module in its place."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import wasmtime

from data_ocean.zetasql import service


@pytest.fixture
def load_module(tmp_path, monkeypatch):
    (tmp_path / "empty.wat").write_text('(module (func (export "f")))')
    monkeypatch.setattr(service, "get_wasm_path", lambda: tmp_path / "empty.wat")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def load_module():
        progress_messages = []
        assert service._load_module(wasmtime.Engine(), progress_messages.append).exports[0].name == "f"
        return progress_messages

    return load_module


def test_module_is_compiled_once_with_progress_message(load_module):
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(load_module) for _ in range(4)]
        progress_messages = [line for future in futures for line in future.result()]
    assert "Compiling" in progress_messages[0]
    assert load_module() == []


def test_corrupt_compiled_module_is_recompiled(load_module, tmp_path):
    load_module()
    [file] = tmp_path.glob("cache/**/*.cwasm")
    file.unlink()
    file.write_bytes(b"truncated")
    assert load_module()
    assert not load_module()


def test_unwritable_cache_falls_back_to_compiling(load_module, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert load_module()


def test_stack_overflow_in_zetasql_does_not_affect_next_statement(project):
    project.write_procedure("p", f"SELECT {'ABS(' * 5000}1{')' * 5000};\nSELECT §nope;")
    project.assert_errors_at_markers()
    assert "could not analyze" in project.run_deploy("check", "--unchecked", exit_code=1).stdout
