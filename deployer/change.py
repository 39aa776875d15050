"""`Change`: one difference between the files and the warehouse, and the steps that resolve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from data_ocean.errors import OceanError

Step = Callable[[], object]


class Action(Enum):
    """What an apply does about a change. The value is its symbol in a plan."""

    CREATE = "+"
    UPDATE = "~"
    DROP = "-"  # Only with --prune.
    REFUSE = "!"  # Would lose data: aborts the apply before its first statement.
    NOTE = "#"  # Harmless, and not applied: reported, but never pending.
    UNMANAGED = "?"  # A live object without a file: reported and left unchanged.
    SKIP = ">"  # The embedded engine cannot create it: reported, but never pending.
    MISMATCH = "x"  # A declaration differs from its live table: pending, but does not abort an apply.


EXECUTED_ACTIONS = (Action.CREATE, Action.UPDATE, Action.DROP)


class ChangeSkippedError(OceanError):
    """Raised by a step whose object the embedded engine cannot create. It does not fail the apply."""


@dataclass(frozen=True, eq=False)
class Change:
    action: Action
    kind: str  # Such as "table", "schedule" or "access to".
    target: str  # The fully qualified name.
    details: Sequence[str] = ()  # Diff lines. One that starts with "+", "-" or "~" is colored.
    steps: Sequence[Step] = ()  # An apply runs them in order. Planning never does.
    manual_sql: str = ""  # A script with which the user can make a refused or noted change.
    changes_schema: bool = False  # Whether the columns of dependent views may change.
    file: str | None = None  # The file that defines the target.
    origin: str | None = None  # The feed, job or pipeline that the target is generated for.

    @property
    def is_pending(self) -> bool:
        return self.action in EXECUTED_ACTIONS or self.action in (Action.REFUSE, Action.MISMATCH)

    @property
    def affects_rows(self) -> bool:
        """Whether objects that read or call the target can return other rows. False for metadata changes."""
        return self.action is Action.UPDATE and (self.changes_schema or self.kind == "procedure")
