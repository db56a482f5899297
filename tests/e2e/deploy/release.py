"""The committed source, built by the real Dockerfile with buildah on a Debian 12 that debootstrap makes."""

import json
import os
import subprocess
from pathlib import Path

from devtools import CACHE, ROOT

# Kept between runs: the base, the layers and the compiler's cache.
WORK = CACHE / "release"
BASE, BUILD, IMAGE, PACKAGE = (f"localhost/{name}" for name in ("base", "build", "tenantry", "package"))


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    return result.stdout.strip()


def buildah(*arguments):
    driver = os.environ.get("STORAGE_DRIVER", "overlay")  # vfs is slower, and works where overlay does not
    store = ["--root", WORK / "store", "--runroot", WORK / "run", "--storage-driver", driver]
    return run("buildah", *store, *arguments, env=os.environ | {"TMPDIR": str(WORK / "tmp")})


def debian_mirror():
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Codename: bookworm").split()
    assert mirrors, "apt knows no mirror of Debian 12; run apt-get update"
    return mirrors[0]


def make_base():
    (WORK / "tmp").mkdir(parents=True, exist_ok=True)
    if BASE in buildah("images", "--format", "{{.Name}}").split():
        return
    container = buildah("from", "scratch")
    root = Path(buildah("mount", container))
    run("debootstrap", "--variant=minbase", "bookworm", root, debian_mirror())
    # As in Debian's own image, so that the build must fetch the package lists itself.
    for cached in [*root.glob("var/cache/apt/archives/*.deb"), *root.glob("var/lib/apt/lists/*_*")]:
        cached.unlink()
    buildah("commit", "--rm", container, BASE)


def build_images(clone):
    """Compiles once: the later targets find the first one's layers."""
    assert os.geteuid() == 0, "building and running the image needs root"
    make_base()
    buildah("rm", "--all")  # what an interrupted run left in our own store
    run("git", "clone", ROOT.as_uri(), clone)
    # Docker's format, since OCI's has no health check.
    options = ["--pull-never", "--isolation=chroot", "--layers", "--format=docker", f"--build-arg=BASE={BASE}"]
    options += [f"--build-arg=JOBS={os.environ.get('CMAKE_BUILD_PARALLEL_LEVEL', '')}"]
    buildah("bud", *options, "--target=build", "--tag", BUILD, clone)
    buildah("bud", *options, "--target=package", "--tag", PACKAGE, clone)
    buildah("bud", *options, "--tag", IMAGE, clone)
    buildah("rmi", "--prune")


def settings_of(image):
    return json.loads(buildah("inspect", "--type=image", image))["Docker"]["config"]
