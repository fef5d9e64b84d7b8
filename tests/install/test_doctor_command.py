from v3_plugin.cli.main import main


def doctor(capsys):
    capsys.readouterr()
    status = main(["doctor"])
    return status, capsys.readouterr().out


def test_a_good_install_passes_and_renders_a_frame(capsys):
    main(["install", "ofx", "nuke"])
    status, report = doctor(capsys)
    assert status == 0
    for line in (
        "ok      cpu",
        "auto takes c",
        "ok      standard",
        "ok      ofx",
        "ok      nuke",
        "resolve: not installed",
    ):
        assert line in report
    assert "v3-engine started, and retimed and enlarged a frame" in report


def test_a_bundle_whose_engine_has_moved_is_a_problem(tmp_path, capsys):
    main(["install", "ofx"])
    next(tmp_path.rglob("engine.txt")).write_text(f"{tmp_path}/moved/v3-engine\n")
    status, report = doctor(capsys)
    assert status == 1
    assert "differs from this V3 in Contents/Resources/engine.txt" in report
    assert "moved/v3-engine, does not start" in report


def test_the_variable_overrides_the_recorded_engine_and_a_lost_hook_shows(home, monkeypatch, capsys):
    main(["install", "ofx", "nuke"])
    (home / ".nuke/init.py").unlink()
    monkeypatch.setenv("V3_ENGINE", str(home / "other-engine"))
    status, report = doctor(capsys)
    assert status == 1 and "other-engine, does not start" in report and "the line in init.py" in report
