from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_ocean.cache import MAX_ARTIFACTS, FileCache, hash_source_files


def test_value_is_visible_to_other_instances_of_the_same_version_only(tmp_path):
    FileCache(tmp_path / "cache", "v1", slot_count=1).put("key", {"n": 1})
    assert FileCache(tmp_path / "cache", "v1", slot_count=1).get("key") == {"n": 1}
    assert FileCache(tmp_path / "cache", "v1", slot_count=1).get("other key") is None
    assert FileCache(tmp_path / "cache", "v2", slot_count=1).get("key") is None


@given(writes=st.lists(st.tuples(st.sampled_from("abcde"), st.binary(max_size=100)), max_size=30))
def test_eviction_bounds_the_size_and_retains_the_newest_values(tmp_path_factory, writes):
    cache = FileCache(tmp_path_factory.mktemp("cache"), slot_count=2, slot_bytes=200)
    history = {}
    for key, value in writes:
        cache.put(key, value)
        history.setdefault(key, []).insert(0, value)
        assert cache.get(key) == value
    for key, values in history.items():
        retained = list(cache.iter_values(key))
        assert retained == values[: len(retained)]
    assert sum(slot.stat().st_size for slot in cache.directory.iterdir()) < 1500


def test_any_truncated_or_altered_slot_is_a_miss(tmp_path):
    cache = FileCache(tmp_path)
    cache.put("key", "SELECT 1")
    [slot] = tmp_path.iterdir()
    content = slot.read_bytes()
    for offset in range(len(content)):
        for corrupted in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :],
        ):
            slot.write_bytes(corrupted)
            assert cache.get("key") is None


def test_unwritable_directory_is_an_empty_cache(tmp_path):
    (tmp_path / "file").touch()
    cache = FileCache(tmp_path / "file" / "cache")
    cache.put("key", 1)
    assert cache.get("key") is None


def test_concurrent_callers_build_an_artifact_once(tmp_path):
    built_paths = []

    def build(path):
        built_paths.append(path)
        path.write_text("content")

    def load(_):
        return FileCache(tmp_path / "cache").load_artifact("a", lambda path: path.read_text(), build)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, range(8))) == ["content"] * 8
    assert len(built_paths) == 1


def test_interrupted_build_is_not_loaded(tmp_path):
    def fail_midway(path):
        path.mkdir()
        (path / "partial").touch()
        raise KeyboardInterrupt

    cache = FileCache(tmp_path / "cache")
    with pytest.raises(KeyboardInterrupt):
        cache.load_artifact("a", lambda path: path, fail_midway)
    assert list(cache.load_artifact("a", lambda path: path, lambda path: path.mkdir()).iterdir()) == []


def test_artifact_count_is_bounded(tmp_path):
    cache = FileCache(tmp_path / "cache")
    for index in range(3 * MAX_ARTIFACTS):
        assert cache.load_artifact(str(index), lambda path: path, lambda path: path.mkdir()).is_dir()
    assert len(list(cache.directory.iterdir())) == MAX_ARTIFACTS + 1


def test_source_pattern_without_a_match_is_an_error():
    with pytest.raises(FileNotFoundError, match=r"data_ocean/moved/\*\.py"):
        hash_source_files("data_ocean/cache.py", "data_ocean/moved/*.py")
