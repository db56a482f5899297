"""The check that each folder includes only those above it."""

from pathlib import Path

import pytest

from devtools import layers


def faults(file, text):
    return list(layers.faults_in(Path(file), text))


@pytest.mark.parametrize(
    "line",
    ['#include "base/text.h"', '#include "tenancy/policy.h"', "#include <net/if.h>", '// #include "proxy/server.h"'],
)
def test_its_own_folder_those_above_and_the_systems_pass(line):
    assert faults("tenancy/names.cpp", line) == []


@pytest.mark.parametrize(
    "included", ["proxy/server.h", "tenancy/login/jwt.h", "tests/unit/talk.h", "base/../proxy/server.h", "policy.h"]
)
@pytest.mark.parametrize("directive", ["#include ", "  # include ", "#include"])
def test_a_folder_below_or_one_that_is_not_named_is_a_fault(directive, included):
    assert faults("tenancy/names.cpp", f'#include "base/text.h"\n{directive}"{included}"\n') == [
        f"tenancy/names.cpp: includes {included}, whose folder is not above its own"
    ]


def test_a_new_folder_must_take_its_place():
    assert faults("tenancy/new/file.h", "") == ["tenancy/new/file.h: its folder is not in devtools/layers.py"]


def test_the_exit_status_counts_the_product_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(layers, "ROOT", tmp_path)
    for folder in ("base", "cli", "tests"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.h").write_text('#include "net/tls.h"\n')
    assert layers.main(["cli/a.h", "tests/a.h"]) == 0
    assert layers.main(["cli/a.h", "base/a.h"]) == 1
    assert capsys.readouterr().err == "base/a.h: includes net/tls.h, whose folder is not above its own\n"
