"""Score V3 on your footage: reduce it or drop frames, remake it, and compare with the original.

Prints luma PSNR, its gain over a dissolve with a plain enlargement, sharpness (1 is the original's), SSIM, and tOF
(the error in motion, in pixels).
"""

import argparse
from pathlib import Path

from v3_plugin.cli.flags import whole_number
from v3_plugin.errors import SettingsError
from v3_plugin.settings import DEVICES, QUALITIES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", metavar="CLIP", nargs="+", type=Path, help="a movie, a sequence or a folder of frames")
    parser.add_argument("--space", type=whole_number(1), default=4, help="reduce by this factor (default: 4)")
    parser.add_argument("--time", type=whole_number(1), default=2, help="keep one frame in this many (default: 2)")
    parser.add_argument("--each", action="store_true", help="also score space alone and time alone, as the paper does")
    parser.add_argument("--length", type=whole_number(1), default=50, help="frames to take of each clip (default: 50)")
    parser.add_argument(
        "--baseline", choices=("lanczos", "bicubic"), default="lanczos", help="what gain is over (default: lanczos)"
    )
    parser.add_argument("--plot", metavar="FILE", type=Path, help="draw the model's frequencies and their amplitudes")
    parser.add_argument("--quality", choices=QUALITIES, default="standard", help="default: standard")
    parser.add_argument("--model", type=Path, help="weights to use in place of the quality's own")
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: auto")


def run(args: argparse.Namespace) -> None:
    if args.space == args.time == 1:
        raise SettingsError("With --space 1 and --time 1 nothing is remade; raise one of them.")
    from v3_plugin.field.model import load_model, shipped_model
    from v3_plugin.training import protocols, spectrum
    from v3_plugin.training.protocols import Protocol, Report, open_clip

    def show(name: object, ours: Report, gain: float) -> None:
        figures = f"sharpness {ours.sharpness:.2f}  SSIM {ours.ssim:.4f}  tOF {ours.tof:.3f}"
        print(f"{ours.psnr:6.2f} dB  gain {gain:+.2f} dB  {figures}  {name}", flush=True)

    model = load_model(args.model) if args.model else shipped_model(args.quality)
    if args.plot:
        spectrum.check_plot(args.plot, args.clips)
    ours = protocols.v3_method(args.quality, args.device, args.model)
    plain = protocols.dissolve_and_bicubic if args.baseline == "bicubic" else protocols.dissolve_and_lanczos
    chosen = {"Space and time": Protocol(args.space, args.time)}
    if args.each and args.space > 1 and args.time > 1:
        chosen |= {"Space alone": Protocol(args.space, 1), "Time alone": Protocol(1, args.time)}
    for title, protocol in chosen.items():
        if len(chosen) > 1:
            print(f"{title}: x{protocol.scale}, x{protocol.stride}")
        reports, gains = [], []
        for path in args.clips:
            with open_clip(path) as clip:
                reports.append(protocols.report(clip[: args.length], protocol, ours))
                gains.append(reports[-1].psnr - protocols.score(clip[: args.length], protocol, plain).psnr)
            show(path, reports[-1], gains[-1])
        show("mean", Report.mean(reports), sum(gains) / len(gains))
    if args.plot:
        spectrum.plot(args.plot, model, spectrum.amplitudes(model, args.clips, Protocol(args.space, args.time)))
        print(f"Wrote {args.plot}.")
