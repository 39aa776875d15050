"""The child process that hosts V8. It is run by path, and imports nothing of ours.

Each line of standard input is a JSON request `{"context", "script", "timeout", "memory"}`, where a null
script closes the context. Each response is a line with one key: `value`, `error` or `limit`.
V8 itself has no file or network API, and none is added.
"""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from py_mini_racer import JSEvalException, JSOOMException, JSPromise, JSPromiseError, MiniRacer

_contexts: dict[int, MiniRacer] = {}


def _limit_process_memory(byte_count: int) -> None:
    """Limit the data segment, since V8's heap limit does not count ArrayBuffer and WebAssembly memory."""
    with suppress(ImportError, ValueError, OSError):  # The platform lacks the limit, or has a lower one.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (byte_count, byte_count))


def _handle_request(context: int, script: str | None, timeout: float, memory: int) -> dict[str, Any]:
    if script is None:
        if context in _contexts:
            _contexts.pop(context).close()
        return {"value": None}
    if context not in _contexts:
        _contexts[context] = MiniRacer()
    try:
        result = _contexts[context].eval(script, timeout_sec=timeout, max_memory=memory)
        value = result.get(timeout=timeout) if isinstance(result, JSPromise) else result
    except TimeoutError:
        return {"limit": "time"}
    except JSOOMException:
        return {"limit": "memory"}
    except (JSEvalException, JSPromiseError) as error:
        return {"error": str(error).partition("\n")[0]}
    return {"value": value if isinstance(value, str) else None}


def main() -> None:
    _limit_process_memory(int(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps(_handle_request(**json.loads(line))), flush=True)
    os._exit(0)  # Skips V8's teardown, which can block on a context that is still running.


if __name__ == "__main__":
    main()
