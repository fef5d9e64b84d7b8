"""Each setting is offered in each host, or is listed here with the reason why not."""

import pytest
from nuke_host.plates import add_node, add_read

from v3_plugin.engine.knobs import without_knobs
from v3_plugin.engine.parameters import BY_NAME
from v3_plugin.settings import SETTINGS

_FILES = {
    **dict.fromkeys(["fps", "keep", "input_fps"], "The host's project has the rate, and a conform is a speed."),
    **dict.fromkeys(["input_matrix", "input_levels"], "The host decodes movies."),
    **dict.fromkeys(["codec", "sound"], "The host writes movies."),
    "compare": "The host's viewer has a wipe.",
    "resume": "The host's queue restarts a render; each render to disk has a new folder.",
}
_LIVE = _FILES | {"output_space": "The host converts colour."}
NOT_APPLYING = {
    "OpenFX": _LIVE,  # Resolve's scripts add this plug-in, so it stands for them too.
    "V3": _LIVE,
    "V3 Render": _FILES | {"model_version": "Its files are made once, and do not change with V3."},
}
_PAIRS = {"input_range": "input_range_first", "frames": "frames_first", "size": "size_width"}
_IN_THE_PLUGIN = {
    "matte": "use_matte",
    "vectors": "use_vectors",
    "write_vectors": "result",
    "write_confidence": "result",
}
_INPUTS = {"matte": "Matte", "vectors": "Vectors"}


def lacking(offered, other_names):
    return {
        setting.name for setting in SETTINGS if (_PAIRS | other_names).get(setting.name, setting.name) not in offered
    }


def test_the_plugin_offers_every_setting_that_applies():
    assert lacking(BY_NAME, _IN_THE_PLUGIN) == set(NOT_APPLYING["OpenFX"])


@pytest.mark.parametrize("command", ["V3", "V3 Render"])
def test_the_nodes_offer_and_exchange_every_setting_that_applies(nuke, tmp_path, command):
    from v3_nuke import exchange

    node = add_node(nuke, add_read(nuke, tmp_path), command)
    inputs = [inner.name() for inner in node.nodes() if inner.Class() == "Input"]
    assert lacking([*node.knobs(), *inputs], _INPUTS) == set(NOT_APPLYING[command])
    not_exchanged = {setting.name for setting in without_knobs(exchange.describe(node)[0])}
    assert not_exchanged == set(NOT_APPLYING[command]) - {"fps", "keep", "input_fps"}
