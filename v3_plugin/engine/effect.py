"""The plug-in's requests: how long the output is, what a frame needs, and the frame itself."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from v3_plugin.engine.clips import Fetcher, HostImage, HostSource
from v3_plugin.engine.clock import Clock
from v3_plugin.engine.conversation import Conversation, Fields
from v3_plugin.engine.geometry import Box, Framing, union
from v3_plugin.engine.node import RGBA, Node
from v3_plugin.engine.protocol import Message
from v3_plugin.engine.version import check_model_version
from v3_plugin.engine.workshop import Workshop, own_model
from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.shot import Shot
from v3_plugin.source import Layout, Role
from v3_plugin.timing import Curve
from v3_plugin.view import MAX_SIDE, Window, check_size

MOST_FRAMES = 512
"""Source frames for one picture."""
_ANY_BOX = Box(0, 0, 1, 1)


class _Frame:
    """One output frame of a node. Every request about a frame goes through this, so their answers agree."""

    def __init__(self, conversation: Conversation) -> None:
        self.node = node = Node(conversation.request)
        clock = Clock(conversation, node)
        self.number, self.time_map = clock.frame, clock.time_map()
        self.time = self.time_map.source_time(self.number)
        self.times = range(clock.first, clock.last + 1)
        self.settings = Settings(
            zoom=clock.zoom(),
            model=node["model"] or None,
            quality="draft" if any(conversation.request.get("draft", ())) else node["quality"],
            **{name: node[name] for name in ("center", "shutter", "method", "device")},
        )
        check_model_version(node["model_version"], node["quality"], own_model(self.settings.model))

    def needed(self, settings: Settings, size: tuple[int, int]) -> range:
        """The source frames that a picture reads, if the source's frame has this size."""
        blank = HostSource(Layout(*size, RGBA), self.times, _ANY_BOX, {})
        with Shot(blank, quality=settings.quality, device="cpu", model=own_model(settings.model)) as shot:
            indices = Renderer(settings, self.time_map, shot).frames_needed(self.number)
        if len(indices) > MOST_FRAMES:
            raise SettingsError(
                f"The shutter is open across {len(indices)} source frames, and V3 takes {MOST_FRAMES} in a host; "
                "shorten Shutter Time."
            )
        return self.times[indices.start : indices.stop]


def length(conversation: Conversation) -> Fields:
    return {"frames": Clock(conversation, Node(conversation.request)).output_range()}


def plan(conversation: Conversation) -> Fields:
    frame = _Frame(conversation)
    node, settings = frame.node, frame.settings
    # Only the images tell whether a new size enlarges, so the most is declared that it could need.
    needed = frame.needed(replace(settings, zoom=Curve.constant(2)) if node.resizes else settings, (1, 1))
    reply: Fields = {"source_time": float(frame.time), "needed": (needed[0], needed[-1])}
    copies = len(needed) == 1 and not (node.resizes or settings.shutter) and settings.zoom.values == (1,)
    # A host that cannot deliver the frame would show black for it, where a render reports the failure.
    if copies and (needed[0] == node.frame or not node.range_is_doubtful):
        reply["copy_of"] = needed[0]
    if "regions" in conversation.request:
        with suppress(SettingsError):  # The render meets it again and shows it, but needs its frames to get that far.
            reply |= _regions(conversation, frame, needed)
    return reply


def _regions(conversation: Conversation, frame: _Frame, needed: range) -> Fields:
    """What is wanted of the source and what the output covers, in canonical coordinates."""
    answer = conversation.ask("regions", {"frames": needed})
    edges, aspect = answer.numbers("regions", 4 * len(needed)), answer.number("aspect")
    rectangles = {time: edges[4 * index : 4 * index + 4] for index, time in enumerate(needed)}
    boxes = {time: Box.around(four, 1 / aspect) for time, four in rectangles.items() if all(map(math.isfinite, four))}
    if (region := union(boxes.values())).is_empty:
        return {}
    shown = boxes.get(_nearest(frame, needed)[0], region)
    framing = Framing(frame.node, region if shown.is_empty else shown)
    canvas = union([framing.source, region])
    check_size(*canvas.size, "The source's bounding box")
    return {"source_region": canvas.canonical(aspect), "output_region": framing.scaled(canvas).canonical(aspect)}


def _nearest(frame: _Frame, among: range) -> list[int]:
    """The one or two frames that the time lies between, the nearer first."""
    around = {math.floor(frame.time), math.ceil(frame.time)}
    return sorted((time for time in around if time in among), key=lambda time: (abs(time - frame.time), -time))


def render(workshop: Workshop, conversation: Conversation) -> Fields:
    frame, request, fetch = _Frame(conversation), conversation.request, Fetcher(workshop, conversation)
    node, clips = frame.node, ("Source", "Motion") if frame.node["use_motion"] else ("Source",)
    candidates = _nearest(frame, frame.times)[: 1 if frame.settings.method == "frame" else 2]
    shown = next((time for time in candidates if fetch("Source", time)), candidates[0])
    anchor = _required(fetch, "Source", shown)
    framing = _framing(node, request, union([anchor.region, anchor.bounds]))
    settings = replace(frame.settings, size=framing.output.size)
    needed, times = frame.needed(settings, framing.source.size), frame.times
    if node.range_is_doubtful:
        needed, times = _deliverable(fetch, shown, needed, times)
    images = [{time: _required(fetch, clip, time) for time in needed} for clip in clips]

    canvas = union([framing.source, *(image.bounds for clip in images for image in clip.values())])
    display = None if canvas == framing.source else framing.source.seen_from(canvas)

    def source(images: dict[int, HostImage], roles: tuple[Role, ...]) -> HostSource:
        return HostSource(Layout(*canvas.size, roles, node.linear, display), times, canvas, images)

    sources = source(images[0], node.roles), source(images[1], RGBA) if node["use_motion"] else None
    workshop.check_room(16 * math.prod(canvas.size) * len(needed) * len(clips))
    window: Window | None = None
    if "window" in request:
        window = Box(*request.integers("window", 4)).seen_from(framing.output)
    with workshop.turn(conversation):
        try:
            return workshop.draw(conversation, sources, settings, frame.time_map, frame.number, window)
        finally:
            for clip in filter(None, sources):
                clip.keep(workshop)


def _required(fetch: Fetcher, clip: str, time: int) -> HostImage:
    if image := fetch(clip, time):
        return image
    advice = (
        "connect it, or untick Use Motion Clip" if clip == "Motion" else "check the input, or narrow the Input Range"
    )
    raise MediaError(f"The host has no picture of {clip} at frame {time}; {advice}.")


def _deliverable(fetch: Fetcher, shown: int, needed: range, times: range) -> tuple[range, range]:
    """`needed` and `times`, ended where the host turns out to have no more pictures."""
    first, last = (
        [shown, *takewhile(lambda time: fetch("Source", time), outwards)][-1]
        for outwards in (range(shown - 1, needed.start - 1, -1), range(shown + 1, needed.stop))
    )
    start, stop = first if first > needed.start else times.start, last + 1 if last < needed[-1] else times.stop
    return range(first, last + 1), range(start, stop)


def _framing(node: Node, request: Message, region: Box) -> Framing:
    if "window" not in request:
        return Framing(node, region)
    render_scale, made = request.numbers("render_scale", 2), Box(*request.integers("output_region", 4))
    if not all(0 < factor <= MAX_SIDE for factor in render_scale):
        raise SettingsError(f"The host's render scale is {tuple(render_scale)}; turn its proxy mode off.")
    framing = Framing(node, made if region.is_empty else region, render_scale)
    wanted = framing.scaled(region)
    if made.size == region.size and max(abs(a - b) for a, b in zip(wanted.size, made.size, strict=True)) > 2:
        raise SettingsError(
            "The host keeps the output at the source's size; set Scale to 1 and use Zoom, or, in Fusion, "
            'tick "Use plugin RoD for output size".'
        )
    return framing
