import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from v3_plugin.cli.main import main
from v3_plugin.install import folders, hosts, nuke_hook, tree

ALL = ["ofx", "nuke", "resolve"]


def install(*words):
    return main(["install", *map(str, words)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_host_gets_its_files_and_uninstalling_takes_them_all_away(home, tmp_path, capsys):
    assert install(*ALL) == 0
    bundle = tmp_path / "usr/OFX/Plugins/V3.ofx.bundle"
    engine = Path((bundle / "Contents/Resources/engine.txt").read_text().removesuffix("\n"))
    assert engine.name == "v3-engine" and engine.is_absolute() and os.access(engine, os.X_OK)
    assert len(list(bundle.glob("Contents/*/V3.ofx"))) == 1
    assert (home / ".nuke/V3/V3.gizmo").is_file() and nuke_hook.is_in(home / ".nuke/init.py")
    assert list(home.glob("**/Fusion/Scripts/Utility/V3/Slow to 25 Percent.lua"))
    assert "not searched" not in capsys.readouterr().out

    first = contents(tmp_path)
    assert install(*ALL) == 0 and contents(tmp_path) == first
    assert install(*ALL, "--uninstall") == 0 and not contents(tmp_path)
    assert install("ofx", "--uninstall") == 0 and "Nothing to remove" in capsys.readouterr().out


def test_without_root_the_plugin_goes_in_the_home_folder_with_advice(home, monkeypatch, capsys):
    monkeypatch.setattr(folders, "can_write", lambda folder: folder.is_relative_to(home))
    assert install("ofx") == 0
    assert tree.is_installed(folders.user_ofx() / "V3.ofx.bundle")
    assert f"add {folders.user_ofx()} to OFX_PLUGIN_PATH" in capsys.readouterr().out
    assert install("ofx", "--uninstall") == 0 and not contents(home)


def test_a_host_installed_without_the_plugin_says_so(capsys):
    install("resolve")
    assert "run `v3 install ofx`" in capsys.readouterr().out


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_from_a_read_only_package_everyone_can_read_and_only_the_owner_can_write(tmp_path, monkeypatch, umask):
    package, target = tmp_path / "package", tmp_path / "shared/tools"
    for name in ("V3.ofx.bundle", "nuke", "resolve"):
        shutil.copytree(hosts.built_file(name), package / name)
    for path in contents(package):
        path.chmod(0o444)
    monkeypatch.setattr(hosts, "built_file", package.joinpath)
    before, previous = contents(package), os.umask(umask)
    try:
        assert [install(host, "--to", target) for host in ALL] == [0, 0, 0]
    finally:
        os.umask(previous)
    assert {stat.S_IMODE(path.lstat().st_mode) for path in target.parent.rglob("*")} == {0o644, 0o755}
    assert contents(package) == before


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([b"\n", b"\r\n", b"import x", b"# caf\xe9", b"\xef\xbb\xbf", b"  "])).map(b"".join))
def test_a_users_init_py_comes_back_byte_for_byte(tmp_path, original):
    init = tmp_path / "init.py"
    init.write_bytes(original)
    nuke_hook.add(init)
    nuke_hook.add(init)
    assert init.read_bytes().startswith(original) and init.read_bytes().splitlines().count(nuke_hook.LINE) == 1
    nuke_hook.remove(init)
    assert init.read_bytes() == original


def test_a_linked_init_py_stays_linked_and_keeps_later_lines(home, tmp_path):
    real, init = tmp_path / "dotfiles.py", home / ".nuke/init.py"
    real.write_text("a = 1")
    init.parent.mkdir()
    init.symlink_to(real)
    install("nuke")
    real.write_text(real.read_text() + "b = 2\n")
    install("nuke", "--uninstall")
    assert init.is_symlink() and real.read_text() == "a = 1\nb = 2\n"


def test_added_and_edited_files_are_never_replaced_or_removed(home, capsys):
    install("nuke")
    edited, added = home / ".nuke/V3/menu.py", home / ".nuke/V3/mine.gizmo"
    for path in (edited, added):
        path.write_text("mine")
    (home / ".nuke/V3/v3_nuke/__pycache__").mkdir()
    (home / ".nuke/V3/v3_nuke/__pycache__/node.cpython-37.pyc").write_text("left by Nuke")
    before = contents(home)
    assert install("nuke") == 1 and contents(home) == before
    assert f"{edited} has been edited" in capsys.readouterr().err
    assert install("nuke", "--uninstall") == 0 and set(contents(home)) == {edited, added}
    assert f"Kept {added}" in capsys.readouterr().out


def test_someone_elses_folder_of_the_same_name_is_left_alone(home, capsys):
    (home / ".nuke/V3").mkdir(parents=True)
    (home / ".nuke/V3/init.py").write_text("mine")
    before = contents(home)
    assert install("nuke") == 1 and install("nuke", "--uninstall") == 0 and contents(home) == before
    assert "was not put there" in capsys.readouterr().err


def test_an_upgrade_drops_old_files_and_leaves_a_running_host_its_library(home):
    tree.write(home, {"V3.ofx": b"old", "gone/old.txt": b"old"})
    with (home / "V3.ofx").open("rb") as mapped:
        tree.write(home, {"V3.ofx": b"new"})
        assert mapped.read() == b"old"
    assert (home / "V3.ofx").read_bytes() == b"new" and not (home / "gone").exists()


@pytest.mark.parametrize("receipt", ["{", "7", json.dumps({"../init.py": "0"})])
def test_a_damaged_receipt_removes_nothing(home, receipt, capsys):
    install("resolve", "--to", home)
    (home / "Utility/V3" / tree.RECEIPT).write_text(receipt)
    before = contents(home)
    assert install("resolve", "--to", home, "--uninstall") == 1 and contents(home) == before
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["flame"], 2, "invalid choice"),
        (["ofx", "nuke", "--to", "there"], 2, "one at a time"),
        (["ofx", "--to", ""], 2, "name the folder"),
        (["ofx", "--to", "a file/there"], 1, "a file cannot be used"),
    ],
)
def test_bad_input_is_one_line(home, monkeypatch, capsys, words, status, cause):
    monkeypatch.chdir(home)
    Path("a file").touch()
    assert install(*words) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and list(contents(home)) == [home / "a file"]
