"""The plug-in that was built with the package, in the stand-in OpenFX host."""

import shutil
import sys
from functools import cache

import pytest
from ofx.stand_in import Host, build, library_in, said


@cache
def _program(folder):
    if sys.platform != "linux" or not shutil.which("cmake") or not shutil.which("c++"):
        pytest.skip("the stand-in host needs Linux, cmake and a C++ compiler")
    return build(folder)


def start_host(mode, tmp_path_factory):
    program = _program(tmp_path_factory.getbasetemp() / "plain-host")
    return Host(program, library_in(), mode, tmp_path_factory.mktemp(mode))


def described(host):
    """Each parameter's type, default and properties, as the plug-in gave them to the host."""
    return {
        name: (kind, default.strip(), {key: text.split("|")[:-1] for key, _, text in (w.partition("=") for w in rest)})
        for name, kind, default, *rest in said(host.do("parameters"), "parameter")
    }
