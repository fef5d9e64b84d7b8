"""As much of Nuke's Python module as V3 uses, which reads real gizmo text. It shows our logic, not Nuke's."""

import copy
import math
import re
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import OpenImageIO as oiio

from v3_plugin.engine.parameters import PARAMETERS, Type

PLUGIN = "OFXorg.v3plugin.retimezoom_v1"
RGBA = ["rgba.red", "rgba.green", "rgba.blue", "rgba.alpha"]
_BUILT_IN = {
    "Group": "help label tile_color knobChanged updateUI",
    "Input": "number",
    "Output": "",
    "Remove": "operation channels",
    "Switch": "which",
    "Copy": "from0 to0 from1 to1 from2 to2 from3 to3",
    "Reformat": "type box_width box_height box_fixed box_pixel_aspect resize center filter pbb",
    "FrameRange": "first_frame last_frame time",
    "Write": "file channels raw file_type datatype metadata noprefix disable",
    "Read": "file first last origfirst origlast raw frame_mode frame",
    "Root": "proxy fps",
    "Dot": "",
    "Grade": "disable",
    "Plate": "",
}


def words(text):
    """Splits a Tcl list. Anything that Tcl would substitute, or that does not balance, is an error."""
    found, at = [], 0
    while match := re.compile(r'\s*("(?:\\.|[^"\\[$])*"|\{|[^\s{}"]+)', re.DOTALL).match(text, at):
        word, at = match[1], match.end()
        if word == "{":
            depth = 1
            for token in re.compile(r"\\.|[{}]").finditer(text, at):
                depth += {"{": 1, "}": -1}.get(token[0], 0)
                if not depth:
                    break
            assert not depth, "unbalanced braces"
            found.append(Braced(text[at : token.start()]))
            at = token.end()
        else:
            found.append(re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] == '"' else word)
    assert not text[at:].strip(), text[at:]
    return found


class Braced(str):
    pass


class Knob:
    def __init__(self, node, name, value="", label="", choices=(), kind=0):
        self.node, self._name, self._value, self._label = node, name, value, label
        self.choices, self.kind = list(choices), kind
        self.script = self.expressions = self.curve = self.shape = None
        self.keys, self.visible, self.enabled, self.writes = [], True, True, 0

    def name(self):
        return self._name

    def label(self):
        return self._label

    def value(self):
        value = self.getValueAt(self.node.nuke.frame())
        return self.choices[int(value)] if self.choices else value

    def evaluate(self):
        assert not re.search(r"(?<!\\)[\[$]", self._value), "Tcl would run"
        return re.sub(r"\\(.)", r"\1", self._value) or None

    def getValueAt(self, frame):
        if self.expressions:
            values = [self.node.evaluate(text, frame) for text in self.expressions]
            return values if len(values) > 1 else values[0]
        return self.curve(frame) if self.curve else self._value

    def setValue(self, value):
        assert not self.expressions, "an expression would override this"
        self.writes += 1
        self._value = self.choices.index(value) if self.choices and isinstance(value, str) else value

    def animate(self, keys, curve=None):
        """Straight lines between `keys`, unless `curve` gives the shape. With no keys it is an expression."""
        self.keys, self.shape = sorted(keys), repr((keys, curve))
        self.curve = curve or (lambda frame: float(np.interp(frame, self.keys, [keys[key] for key in self.keys])))

    def fromScript(self, script):
        self.clearAnimated()
        self.script, self.writes = script, self.writes + 1
        parts = [words(part) for part in words(script)]
        if parts[0][:2] == ["curve", "L"]:
            self.animate({float(x[1:]): float(y) for x, y in zip(parts[0][2::2], parts[0][3::2], strict=True)})
        else:
            self.expressions = [text for (text,) in parts]

    def load(self, word):
        if isinstance(word, Braced):
            self.fromScript(word)
        elif word in ("true", "false"):
            self._value = word == "true"
        else:
            self.setValue(float(word) if not self.choices and re.fullmatch(r"-?[\d.]+", word) else word)

    def toScript(self):
        return self.script if self.expressions else self.shape or repr(self._value)

    def clearAnimated(self):
        self.keys, self.expressions, self.curve, self.shape = [], None, None, None

    def hasExpression(self):
        return bool(self.expressions)

    def isAnimated(self):
        return bool(self.curve or self.expressions)

    def getKeyList(self):
        return self.keys

    def setVisible(self, visible):
        self.visible = visible

    def setEnabled(self, enabled):
        self.enabled = enabled


class Node:
    def __init__(self, nuke, kind, name=None, xpos=0, ypos=0):
        if kind not in _BUILT_IN and not (kind == PLUGIN and nuke.has_plugin):
            raise RuntimeError(f"{kind}: Unknown command")
        self.nuke, self._kind, self._name, self._place = nuke, kind, name or kind, (xpos, ypos)
        self._knobs = {name: Knob(self, name) for name in _BUILT_IN.get(kind, "").split()}
        for known in PARAMETERS if kind == PLUGIN else ():
            default = known.choices.index(known.default) if known.choices else known.default
            self._knobs[known.name] = Knob(self, known.name, default, known.label, known.choices)
        self._inputs, self._children, self._parent = {}, [], nuke.context[-1] if nuke.context else None
        if self._parent:
            self._parent._children.append(self)

    def add_user_knob(self, text):
        kind, name, *rest = words(text)
        option = {word: after for word, after in pairwise(rest) if word in ("l", "M", "T")}
        assert not name or name not in self._knobs
        value = option.get("T", "") if kind in ("1", "2", "22", "26") else [0, 0] if kind == "12" else 0
        knob = self._knobs[name] = Knob(self, name, value, option.get("l"), words(option.get("M", "")), int(kind))
        knob.visible, knob.enabled = not {"+HIDDEN", "+INVISIBLE"} & set(rest), "+DISABLED" not in rest

    def evaluate(self, expression, frame):
        group = self._parent

        def look_up(match):
            name, _, field = match[1].partition(".")
            if name == "Source":
                return str({**group.input(0).size, "pixel_aspect": group.input(0).aspect}[field])
            value = group[name].getValueAt(frame)
            return repr(value["xy".index(field)] if field else value)

        text = re.sub(r"\[exists parent\.input(\d)]", lambda match: str(bool(group.input(int(match[1])))), expression)
        text = re.sub(r"parent\.([\w.]+)", look_up, text)
        text = re.sub(r"([\w.]+) \? (.+) : ", r"(\2) if \1 else ", text)
        return eval(text, {"floor": math.floor})

    def __getitem__(self, name):
        return self._knobs[name]

    def knobs(self):
        return dict(self._knobs)

    def Class(self):
        return self._kind

    def name(self):
        return self._name

    def xpos(self):
        return self._place[0]

    def ypos(self):
        return self._place[1]

    def input(self, index):
        return self._inputs.get(index)

    def inputs(self):
        return max((index + 1 for index, node in self._inputs.items() if node), default=0)

    def fullName(self):
        return self._name

    def metadata(self, _):
        return None

    def channels(self):
        return self.input(0).channels()

    def firstFrame(self):
        return self.input(0).firstFrame()

    def lastFrame(self):
        return self.input(0).lastFrame()

    def format(self):
        return SimpleNamespace(width=lambda: self.size["width"], height=lambda: self.size["height"])

    @property
    def size(self):
        height, width = next(iter(self.pixels(self.firstFrame()).values())).shape
        return {"width": width, "height": height}

    aspect = 1

    def setInput(self, index, node):
        self._inputs[index] = node

    def parent(self):
        return self._parent

    def nodes(self):
        return list(self._children)

    def node(self, name):
        (found,) = (node for node in self._children if node.name() == name)
        return found

    def __enter__(self):
        self.nuke.context.append(self)

    def __exit__(self, *_):
        self.nuke.context.pop()

    def parameters(self):
        """What a plug-in node hands to the engine."""
        known = [parameter.name for parameter in PARAMETERS if parameter.type is not Type.BUTTON]
        keyable = [parameter.name for parameter in PARAMETERS if parameter.keyable]
        return {name: self[name].getValueAt if name in keyable else self[name].getValueAt(0) for name in known}

    def pixels(self, frame):
        """Channels by name. Plug-in nodes are drawn by `nuke.draw(node, frame)`."""
        if self._kind == "Input":
            outside = self._parent.input(int(self["number"].value() or 0))
            return outside.pixels(frame) if outside else {}
        if self._kind == "Group":
            return self.node("Output1").pixels(frame)
        if self._kind == PLUGIN:
            return {**self.input(0).pixels(frame), **self.nuke.draw(self, frame)}
        channels = self.input(int(self["which"].value()) if self._kind == "Switch" else 0).pixels(frame)
        if self._kind == "Remove":
            return {name: channels[name] for name in RGBA}
        if self._kind == "Copy":
            donor, pairs = self.input(1).pixels(frame), ((f"from{slot}", f"to{slot}") for slot in range(4))
            assert all(self.nuke.knows(self[f"to{slot}"].value()) for slot in range(4))
            black = np.zeros_like(channels[RGBA[0]])
            return channels | {
                self[to].value(): donor.get(self[of].value(), black) for of, to in pairs if self[to].value()
            }
        return channels


class Plate(Node):
    """Anything upstream: `frames` maps numbers to channels by name, and the ends are held."""

    def __init__(self, nuke, frames, aspect=1):
        super().__init__(nuke, "Plate")
        self.frames, self.aspect = frames, aspect
        nuke.layers |= {name.partition(".")[0] for name in self.channels()}

    def pixels(self, frame):
        return dict(self.frames[min(max(frame, self.firstFrame()), self.lastFrame())])

    def channels(self):
        return list(self.pixels(0))

    def firstFrame(self):
        return min(self.frames)

    def lastFrame(self):
        return max(self.frames)


class Read(Node):
    """Of an EXR sequence. Beyond its range the ends are held."""

    def __init__(self, nuke, **place):
        super().__init__(nuke, "Read", **place)

    def firstFrame(self):
        return int(self["frame"].value()) if self["frame_mode"].value() == "start at" else self["first"].value()

    def lastFrame(self):
        return self.firstFrame() + self["last"].value() - self["first"].value()

    def channels(self):
        return list(self.pixels(self.firstFrame()))

    def pixels(self, frame):
        number = min(max(frame - self.firstFrame(), 0) + self["first"].value(), self["last"].value())
        picture = oiio.ImageBuf(self["file"].evaluate().replace("####", f"{number:04}"))
        names = [RGBA["RGBA".index(name)] if len(name) == 1 else name for name in picture.spec().channelnames]
        return dict(zip(names, np.moveaxis(picture.get_pixels(), 2, 0), strict=True))


class _Undo:
    """`nuke.Undo`, which is also called to make one."""

    def __init__(self, nuke):
        self._nuke, self.steps, self.is_open = nuke, [], False
        self.disable = self.enable = lambda: None

    def __call__(self):
        return self

    def begin(self, _):
        assert not self.is_open
        knobs = [knob for node in self._nuke.root().nodes() for knob in node.knobs().values()]
        self.steps.append([(knob, copy.copy(vars(knob))) for knob in knobs])
        self.is_open = True

    def end(self):
        self.is_open = False

    def undo(self):
        for knob, state in self.steps.pop():
            vars(knob).update(state)


class Nuke:
    """Goes in `sys.modules["nuke"]`."""

    def __init__(self, folder):
        self.folder, self.has_plugin, self.env, self.frame = folder, True, {"nc": False}, lambda: 1
        self.layers, self.panes, self.chosen_file = {"", "rgba", "forward", "backward"}, {}, None
        self.context, self.selected, self.cancelled = [], None, False
        self.messages, self.commands = [], {}
        self.context.append(Node(self, "Root"))
        self.root().lastFrame = lambda: 100
        self.nodes = _Makers(self)
        self.root()["fps"].setValue(24.0)
        self.Undo = _Undo(self)

    def root(self):
        return self.context[0]

    def Layer(self, name, _):
        self.layers.add(name)

    def knows(self, channel):
        return channel.partition(".")[0] in self.layers

    def filename(self, node):
        return node["file"].evaluate()

    def getFilename(self, *_, **__):
        return self.chosen_file

    def selectedNodes(self):
        return [self.selected] if self.selected in self.root().nodes() else []

    def toNode(self, name):
        return next((node for node in self.root().nodes() if f"root.{node.name()}" == name), None)

    def registerWidgetAsPanel(self, widget, name, _):
        """Of `nukescripts.panels`, which takes the widget's class as text."""
        self.panes[name] = lambda: eval(widget, {})()

    def createNode(self, name):
        script = re.sub(r"(?m)^#.*", "", Path(self.folder, f"{name}.gizmo").read_text()).replace("[stack 0]", "")
        items, stack, saved, group = iter(words(script)), [], {}, None
        for command in items:
            if command == "end_group":
                self.context.pop()
            elif command == "set":
                saved["$" + next(items)] = stack[-1]
            elif command == "push":
                stack.append(saved[next(items)])
            else:
                node = self._load(command, words(next(items)), stack)
                if command == "Group":
                    group = node
                    self.context.append(group)
                else:
                    stack.append(node)
        group.setInput(0, self.selected)
        twins = [node for node in self.root().nodes() if re.fullmatch(rf"{group.name()[:-1]}\d+", node.name())]
        group._name = group.name()[:-1] + str(len(twins))
        return group

    def _load(self, kind, body, stack):
        pairs = list(zip(body[::2], body[1::2], strict=True))
        node = Node(self, kind, dict(pairs)["name"])
        for key, value in pairs:
            if key == "inputs":
                for index in range(int(value)):
                    node.setInput(index, stack.pop())
            elif key == "addUserKnob":
                node.add_user_knob(value)
            elif key not in ("name", "xpos", "ypos"):
                node[key].load(value)
        return node

    def delete(self, node):
        node.parent()._children.remove(node)

    def message(self, text):
        self.messages.append(text)

    def menu(self, _):
        commands = SimpleNamespace(addCommand=self.commands.__setitem__)
        return SimpleNamespace(addMenu=lambda _: commands)

    def ProgressTask(self, _):
        return SimpleNamespace(isCancelled=lambda: self.cancelled, setProgress=lambda _: None)

    def execute(self, write, first, last):
        assert not write["disable"].value() and not self.root()["proxy"].value()
        for frame in range(first, last + 1):
            channels = write.pixels(frame)
            picture = oiio.ImageBuf(np.dstack(list(channels.values())))
            picture.specmod().channelnames = ["RGBA"[RGBA.index(name)] if name in RGBA else name for name in channels]
            assert picture.write(write["file"].evaluate().replace("####", f"{frame:04}"))

    # What the artist does.

    def _call(self, node, script, knob=""):
        self.thisNode, self.thisKnob = lambda: node, lambda: Knob(node, knob)
        with node:
            exec(node[script].value(), {"nuke": self})

    def pick(self, command):
        self.commands[command]()
        return self.root().nodes()[-1]

    def idle(self, node):
        self._call(node, "updateUI")

    def event(self, node, knob):
        self._call(node, "knobChanged", knob)
        self.idle(node)

    def edit(self, node, **values):
        for name, value in values.items():
            if isinstance(value, dict):
                node[name].animate(value)
            else:
                node[name].setValue(value)
            self._call(node, "knobChanged", name)
        self.idle(node)

    def press(self, node, button):
        self._call(node, button, button)
        self.idle(node)


class _Makers:
    def __init__(self, nuke):
        self._nuke = nuke

    def __getattr__(self, kind):
        return lambda **knobs: Read(self._nuke, **knobs) if kind == "Read" else Node(self._nuke, kind, **knobs)
