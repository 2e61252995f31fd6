"""The installed JDK: its own classes, and the stand-ins, which its javac compiles into a cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from ..errors import Rejected

STAND_INS = Path(__file__).parents[1] / "standins"


class Folder:
    """A directory of class files."""

    def __init__(self, path: Path):
        self._path = path

    def read(self, name: str) -> bytes | None:
        # A class file chooses the names, and must not lead us out of the directory.
        if any(part in ("", ".", "..") for part in name.split("/")):
            return None
        try:
            return (self._path / f"{name}.class").read_bytes()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        except OSError as error:
            raise Rejected(f"cannot read {self.locate(name)!r}: {error.strerror}") from None

    def locate(self, name: str) -> str:
        return f"{self._path}/{name}.class"


class Archive:
    """A jar, or a jmod, whose classes lie under a prefix."""

    def __init__(self, path: Path, prefix: str = ""):
        self._path, self._prefix = path, prefix
        try:
            self._archive = zipfile.ZipFile(path)
        except (OSError, zipfile.BadZipFile):
            raise Rejected(f"{path} is neither a directory nor a jar") from None

    def read(self, name: str) -> bytes | None:
        try:
            return self._archive.read(f"{self._prefix}{name}.class")
        except KeyError:
            return None
        except Exception as error:  # Each way to compress has its own errors.
            raise Rejected(f"cannot read {self.locate(name)!r}: {error}") from None

    def locate(self, name: str) -> str:
        return f"{self._path}/{name}.class"


class Jdk:
    def __init__(self, home: Path | None = None):
        """Takes the JDK at `home`, or else at JAVA_HOME, or else that of javac on the PATH."""
        home = home or _find_home()
        if not (javac := home / "bin" / "javac").is_file():
            raise Rejected(f"{home} is no JDK: it has no bin/javac")
        # A package manager's prefix has only a link to the JDK's javac.
        self.home = javac.resolve().parents[1]

    def classes(self) -> Folder | Archive:
        """Returns the module java.base."""
        jmod = self.home / "jmods" / "java.base.jmod"
        if jmod.is_file():
            return Archive(jmod, "classes/")

        def extract(target: Path) -> None:
            wanted = "regex:/java.base/(java|jdk/internal|sun/util)/.*"
            self._run("jimage", "extract", "--dir", target, "--include", wanted, self._image)

        return Folder(self._cached("jdk", b"", extract) / "java.base")

    def stand_ins(self) -> Folder:
        sources = sorted(STAND_INS.rglob("*.java"))

        def compile_into(target: Path) -> None:
            patch = ("--patch-module", f"java.base={STAND_INS}")
            self._run("javac", *patch, "-nowarn", "-encoding", "UTF-8", "-d", target, *sources)

        contents = b"".join(source.read_bytes() for source in sources)
        return Folder(self._cached("standins", contents, compile_into))

    @property
    def _image(self) -> Path:
        return self.home / "lib" / "modules"

    def _cached(self, kind: str, contents: bytes, fill: Callable[[Path], None]) -> Path:
        """Returns a directory that `fill` has filled, now or for the same JDK and contents."""
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jvmobj"
        try:
            image = self._image.stat()
            version = f"{self.home.resolve()} {image.st_size} {image.st_mtime_ns}".encode()
            folder = root / f"{kind}-{hashlib.sha256(version + contents).hexdigest()[:16]}"
            if not folder.is_dir():
                root.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=root) as scratch:
                    fill(Path(scratch, "new"))
                    _publish(Path(scratch, "new"), folder)
        except OSError as error:
            raise Rejected(f"cannot use {error.filename}: {error.strerror}") from None
        return folder

    def _run(self, tool: str, *arguments: str | Path) -> None:
        command = [self.home / "bin" / tool, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            cause = (done.stderr + done.stdout).strip().partition("\n")[0]
            raise Rejected(f"{command[0]} failed, and jvmobj needs JDK 17 or later: {cause}")


def _publish(made: Path, folder: Path) -> None:
    try:
        made.rename(folder)
    except OSError:
        # Another process may have got there first, with the same contents.
        if not folder.is_dir():
            raise


def _find_home() -> Path:
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    if javac := shutil.which("javac"):
        return Path(javac).resolve().parents[1]
    raise Rejected("no JDK found: put javac on the PATH, set JAVA_HOME, or pass --jdk")
