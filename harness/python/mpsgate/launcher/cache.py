"""Folders in the cache that survive interruption, damage and two launchers at once.

A folder counts only while its stamp stands beside it. The stamp is written last,
and says what the folder was made from and which files it then held.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mpsgate.launcher import SetupError, say


def cache_folder() -> Path:
    if chosen := os.environ.get("MPSGATE_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "mpsgate"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii([str(part) for part in parts]).encode()).hexdigest()[:10]


def signature(file: Path) -> list[int] | None:
    """Size and time, in whole seconds so that an archive of the cache keeps it."""
    try:
        status = file.stat()
    except OSError:
        return None
    return [status.st_size, int(status.st_mtime)]


class Entry:
    def __init__(self, name: str) -> None:
        self.folder = cache_folder() / name
        self._stamp = cache_folder() / f"{name}.json"
        self._locks: tuple[int, ...] = ()

    def read(self) -> tuple[dict[str, Any], list[str]]:
        """What the folder was made from (nothing, if unfinished), and its damaged files."""
        try:
            stamp = json.loads(self._stamp.read_bytes())
            files = stamp["files"].items()
            damaged = [name for name, seen in files if signature(self.folder / name) != seen]
            return dict(stamp["facts"]), damaged
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}, []

    def holds(self, facts: Mapping[str, Any]) -> bool:
        made_from, damaged = self.read()
        return not damaged and all(made_from.get(key) == facts[key] for key in facts)

    @contextmanager
    def locked(self) -> Iterator[None]:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with self._stamp.with_suffix(".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"waiting for another mpsgate to finish {self.folder}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            self._locks = (lock.fileno(),)
            try:
                yield
            finally:
                self._locks = ()

    def ensure(
        self, facts: Mapping[str, Any], create: Callable[[Entry], None], watched: Sequence[str]
    ) -> Path:
        """The folder, which `create` fills afresh unless it was made from these facts."""
        if not self.holds(facts):
            with self.locked():
                if not self.holds(facts):
                    self.clear()
                    create(self)
                    self.seal(facts, watched)
        return self.folder

    def run(
        self, command: Sequence[str | Path], failure: str, env: Mapping[str, str] | None = None
    ) -> None:
        """Run a program that fills the folder. It keeps the lock if the launcher is killed."""
        # Standard output belongs to the command that the user asked for.
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, stdout=2, pass_fds=self._locks
        )
        if done.returncode != 0:
            raise SetupError(failure)

    def clear(self) -> None:
        self._stamp.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def seal(self, facts: Mapping[str, Any], watched: Sequence[str] = ()) -> None:
        """Write the stamp, noting the files that match the `watched` patterns."""
        files = {
            str(file.relative_to(self.folder)): signature(file)
            for pattern in watched
            for file in self.folder.glob(pattern)
            if file.is_file()
        }
        draft = self._stamp.with_suffix(".draft")
        draft.write_text(json.dumps({"facts": facts, "files": files}))
        draft.replace(self._stamp)
