"""Java artifacts, fetched once by Maven."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from devtools import CACHE, DevError
from devtools.locks import locked


def classpath(name: str, *coordinates: str) -> str:
    """The class path of each `group:artifact:version[:classifier]` and all that it needs at run time."""
    digest = hashlib.sha256(" ".join(coordinates).encode()).hexdigest()[:8]
    directory = CACHE / "jars" / f"{name}-{digest}"
    if not directory.exists():
        # One lock for all names: Maven's local repository does not take concurrent writers.
        with locked(CACHE / "jars" / "lock"):
            if not directory.exists():
                _fetch(directory, coordinates)
    return ":".join(str(jar) for jar in sorted(directory.glob("*.jar")))


def archive(group: str, artifact: str, version: str, classifier: str = "") -> Path:
    """A program's distribution, as a tar.gz."""
    file = CACHE / "jars" / f"{artifact}-{version}{classifier and '-'}{classifier}.tar.gz"
    with locked(CACHE / "jars" / "lock"):
        if not file.exists():
            with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
                coordinate = f"{group}:{artifact}:{version}:tar.gz{classifier and ':'}{classifier}"
                _run(coordinate, "dependency:copy", f"-Dartifact={coordinate}", f"-DoutputDirectory={scratch}")
                Path(scratch, file.name).rename(file)
    return file


def _run(what: str, *arguments: str | Path) -> None:
    if shutil.which("mvn") is None:
        raise DevError("mvn is not on PATH; ./dev test installs Maven")
    print(f"Fetching {what} from Maven Central", file=sys.stderr)
    result = subprocess.run(["mvn", "-B", "-q", *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        raise DevError(f"Maven could not fetch {what}:\n{result.stdout}{result.stderr}")


def _fetch(directory: Path, coordinates: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
        pom, jars = Path(scratch, "pom.xml"), Path(scratch, "jars")
        pom.write_text(_pom(coordinates))
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={jars}"]
        _run(", ".join(coordinates), "-f", pom, *goal)
        jars.rename(directory)


def _pom(coordinates: tuple[str, ...]) -> str:
    dependencies = ""
    for coordinate in coordinates:
        parts = zip(("groupId", "artifactId", "version", "classifier"), coordinate.split(":"), strict=False)
        dependencies += "<dependency>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts) + "</dependency>"
    return (
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>tenantry</groupId><artifactId>jars</artifactId><version>0</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
