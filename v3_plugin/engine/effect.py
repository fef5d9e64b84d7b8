"""The plug-in's requests: how long the output is, what a frame needs, and the frame itself."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from v3_plugin.engine.clips import Fetcher, HostImage, HostSource
from v3_plugin.engine.clock import Clock
from v3_plugin.engine.conversation import Conversation, Fields
from v3_plugin.engine.geometry import Box, Framing, union
from v3_plugin.engine.good_frames import GoodFrames
from v3_plugin.engine.node import RGBA, Node
from v3_plugin.engine.parameters import MATTE_CHANNELS
from v3_plugin.engine.protocol import Message
from v3_plugin.engine.version import check_model_version
from v3_plugin.engine.workshop import Workshop, own_model
from v3_plugin.errors import MediaError, SettingsError
from v3_plugin.render import Renderer
from v3_plugin.settings import Settings
from v3_plugin.shot import Shot
from v3_plugin.shot.controls import Controls
from v3_plugin.source import Layout, Role
from v3_plugin.timing import NO_FRAMES, Curve
from v3_plugin.view import MAX_SIDE, check_size

MOST_FRAMES = 512
"""Source frames for one picture."""
_FAR = 10_000
"""Frames beyond those that a picture reads. A shot may list its times, and a host's range can be endless."""
_ANY_BOX = Box(0, 0, 1, 1)
_AS_THEY_ARE = ("center", "shutter", "method", "device", "duplicates", "detail")
_SWITCHES = ("find_cuts", "match")
_LISTS = ("cuts", "not_cuts", "frame_over", "blend_over")
_ADVICE = {
    "Source": "check the input, narrow the Input Range, or list the frame under Bad Frames",
    "Motion": "connect it, or untick Use Motion Clip",
    "Matte": "connect it, or untick Use Matte",
    "Vectors": "connect it, or untick Use Vectors Clip",
}


class _Frame:
    """One output frame of a node. Every request about a frame goes through this, so their answers agree."""

    def __init__(self, conversation: Conversation) -> None:
        self.node = node = Node(conversation.request)
        clock = Clock(conversation, node)
        self.number, self.time_map = clock.frame, clock.time_map()
        self.time = self.time_map.source_time(self.number)
        self.times = GoodFrames(range(clock.first, clock.last + 1), node.host_list("bad_frames"))
        if not self.times:
            raise SettingsError("Bad Frames leaves no frame of the Input Range; list fewer frames.")
        self.settings = Settings(
            zoom=clock.zoom(),
            model=node["model"] or None,
            quality="draft" if any(conversation.request.get("draft", ())) else node["quality"],
            write_vectors=node["result"] == "vectors",
            write_confidence=node["result"] == "confidence",
            **{name: node[name] for name in _AS_THEY_ARE},
            **{name: node[name] == 1 for name in _SWITCHES},
            **{name: node.host_list(name) for name in _LISTS},  # type: ignore[arg-type]
        )
        if node["result"] != "picture":  # The picture is thrown away, so it is made as cheaply as can be.
            self.settings = replace(self.settings, shutter=0, detail=0)
        check_model_version(node["model_version"], node["quality"], own_model(self.settings.model))

    def needed(self, settings: Settings, size: tuple[int, int]) -> GoodFrames:
        """The source frames that a picture reads, if the source's frame has this size."""
        blank = HostSource(Layout(*size, RGBA), self.times, _ANY_BOX, {})
        if settings.write_vectors:  # They follow the motion whatever the method.
            settings = replace(settings, frame_over=NO_FRAMES, blend_over=NO_FRAMES)
        model, controls = own_model(settings.model), Controls.of(settings)
        with Shot(blank, quality=settings.quality, device="cpu", model=model, controls=controls) as shot:
            indices = Renderer(settings, self.time_map, shot).frames_needed(self.number)
        if len(indices) > MOST_FRAMES:
            raise SettingsError(
                f"The shutter is open across {len(indices)} source frames, and V3 takes {MOST_FRAMES} in a host; "
                "shorten Shutter Time."
            )
        return self.times.between(self.times[indices[0]], self.times[indices[-1]])


def length(conversation: Conversation) -> Fields:
    return {"frames": Clock(conversation, Node(conversation.request)).output_range()}


def plan(conversation: Conversation) -> Fields:
    frame = _Frame(conversation)
    node, settings = frame.node, frame.settings
    # Only the images tell whether a new size enlarges, so the most is declared that it could need.
    needed = frame.needed(replace(settings, zoom=Curve.constant(2)) if node.resizes else settings, (1, 1))
    reply: Fields = {"source_time": float(frame.time), "needed": (needed[0], needed[-1])}
    reply |= {"runs": [end for run in needed.runs for end in (run[0], run[-1])], "clips": " ".join(node.clips)}
    alters = node.resizes or settings.shutter or settings.zoom.values != (1,) or node["result"] != "picture"
    copies = len(needed) == 1 and not alters
    # A host that cannot deliver the frame would show black for it, where a render reports the failure.
    if copies and (needed[0] == node.frame or not node.range_is_doubtful):
        reply["copy_of"] = needed[0]
    if "regions" in conversation.request:
        with suppress(SettingsError):  # The render meets it again and shows it, but needs its frames to get that far.
            reply |= _regions(conversation, frame, needed)
    return reply


def _regions(conversation: Conversation, frame: _Frame, needed: GoodFrames) -> Fields:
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


def _nearest(frame: _Frame, among: Sequence[int]) -> list[int]:
    """The one or two frames that the time lies between, the nearer first."""
    around = among[max(bisect_right(among, frame.time) - 1, 0) : bisect_left(among, frame.time) + 1]
    return sorted(around, key=lambda time: (abs(time - frame.time), -time))


def render(workshop: Workshop, conversation: Conversation) -> Fields:
    frame, request, fetch = _Frame(conversation), conversation.request, Fetcher(workshop, conversation)
    node, method = frame.node, Controls.of(frame.settings).method_at(float(frame.time), frame.settings.method)
    candidates = _nearest(frame, frame.times)[: 1 if method == "frame" else 2]
    shown = next((time for time in candidates if fetch("Source", time)), candidates[0])
    anchor = _required(fetch, "Source", shown)
    framing = _framing(node, request, union([anchor.region, anchor.bounds]))
    settings = replace(frame.settings, size=framing.output.size)
    needed = frame.needed(settings, framing.source.size)
    times = frame.times.between(needed[0] - _FAR, needed[-1] + _FAR)
    if node.range_is_doubtful:
        needed, times = _deliverable(fetch, shown, needed, times)
    images = {clip: {time: _required(fetch, clip, time) for time in needed} for clip in node.clips}

    # Vectors count full-size pixels, so that they are the same in proxy mode.
    scales = [*request.numbers("render_scale", 2)] * 2 if "window" in request else [1.0] * 4
    sources = _sources(node, images, times, framing, scales)
    source = sources["Source"]
    workshop.check_room(16 * source.layout.width * source.layout.height * len(needed) * len(images))
    window = Box(*request.integers("window", 4)).seen_from(framing.output) if "window" in request else None
    gains = {
        "picture": [],
        "vectors": [(len(RGBA) + channel, 1 / scale) for channel, scale in enumerate(scales)],
        "confidence": [(len(RGBA), 1.0)] * 4,
    }
    with workshop.turn(conversation):
        try:
            with Shot(
                source,
                quality=settings.quality,
                device=settings.device,
                model=own_model(settings.model),
                controls=Controls.of(settings),
                motion=sources.get("Motion"),
                matte=sources.get("Matte"),
                vectors=sources.get("Vectors"),
                cache=workshop.cache,
            ) as shot:
                renderer = Renderer(settings, frame.time_map, shot, window)
                return workshop.draw(conversation, renderer, frame.number, gains[node["result"]])
        finally:
            for clip in sources.values():
                clip.keep(workshop)


def _sources(
    node: Node,
    images: Mapping[str, Mapping[int, HostImage]],
    times: GoodFrames,
    framing: Framing,
    scales: Sequence[float],
) -> dict[str, HostSource]:
    """By clip, on one canvas. As in `v3 render`, a matte and vectors are cropped to the pictures."""
    pictures = {clip: roles for clip, roles in (("Source", node.roles), ("Motion", RGBA)) if clip in images}
    canvas = union([framing.source, *(image.bounds for clip in pictures for image in images[clip].values())])
    display = None if canvas == framing.source else framing.source.seen_from(canvas)
    linear, curve = node.light()
    sources = {
        clip: HostSource(Layout(*canvas.size, roles, linear, display, curve), times, canvas, images[clip])
        for clip, roles in pictures.items()
    }

    def data(clip: str, gains: Mapping[int, float]) -> HostSource:
        return HostSource(Layout(*canvas.size, (Role.DATA,) * len(gains)), times, canvas, images[clip], gains)

    if node["use_matte"]:
        clip, channel = MATTE_CHANNELS[node["matte_channel"]]
        sources["Matte"] = data(clip, {channel: 1})
    if node["use_vectors"]:
        sources["Vectors"] = data("Vectors", dict(enumerate(scales)))
    return sources


def _required(fetch: Fetcher, clip: str, time: int) -> HostImage:
    if image := fetch(clip, time):
        return image
    raise MediaError(f"The host has no picture of {clip} at frame {time}; {_ADVICE[clip]}.")


def _deliverable(fetch: Fetcher, shown: int, needed: GoodFrames, times: GoodFrames) -> tuple[GoodFrames, GoodFrames]:
    """`needed` and `times`, ended where the host turns out to have no more pictures."""
    first, last = (
        [shown, *takewhile(lambda time: fetch("Source", time), outwards)][-1]
        for outwards in (needed[: bisect_left(needed, shown)][::-1], needed[bisect_right(needed, shown) :])
    )
    start, end = first if first > needed[0] else times[0], last if last < needed[-1] else times[-1]
    return needed.between(first, last), times.between(start, end)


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
