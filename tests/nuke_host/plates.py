"""Files for the stand-in Nuke to read."""

from ofx.plates import moving, write_frames


def add_read(nuke, folder, name="plate", frames=None, channels="RGBA", start=None, raw=True):
    """Of frames 1001-1008, which Nuke numbers from `start`."""
    read = nuke.nodes.Read(name=f"Read_{name}")
    path = write_frames(folder, name, moving(8) if frames is None else frames, 1001, channels)
    shift = {"frame_mode": "start at", "frame": str(start)} if start else {}
    for knob, value in {"file": path, "first": 1001, "last": 1008, "raw": raw, **shift}.items():
        read[knob].setValue(value)
    return read


def add_node(nuke, source, command="V3"):
    nuke.selected = source
    nuke.selected = nuke.pick(command)
    assert not nuke.messages
    return nuke.selected
