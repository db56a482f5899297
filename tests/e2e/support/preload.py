"""Small libraries that tests load into a process with LD_PRELOAD."""

import subprocess


def build_library(source, tmp_path_factory):
    library = tmp_path_factory.mktemp(source.stem) / f"{source.stem}.so"
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", "-o", library, source], check=True)
    return library
