"""The `ipd` command. Each subcommand is a module with `Options` and `run`, and imports its work only to run."""

import io
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ros2_ipd import __version__
from ros2_ipd.errors import FAILED, describe_error
from ros2_ipd.process import spare_overheads

COMMANDS = {
    "demo": "Run the live graph on a built-in lunar scene.",
    "sample": "Write a bag and its labels, to try the commands on.",
    "score": "Score folders or bags, with no ROS running.",
    "live": "Score live topics, or replay a recording through the nodes.",
    "check": "Say whether a bag's topics, or the live ones, can be scored.",
    "extract": "Write a bag's frames out for labelling.",
    "compare": "Rank the runs of several simulators.",
    "report": "Write a saved run's report.html.",
    "migrate": "Copy a bag of an earlier release's messages into their present layout.",
    "tune": "Fit a twin to photographs, or camera effects to finished pictures.",
    "render": "Write a data set: images, labels and depth bundles.",
    "fold": "Make a data set from another simulator's high-resolution depth.",
    "export": "Write a data set's bundles as NumPy arrays, depth PNGs or point clouds.",
    "train detector": "Train a YOLOv5n on lunar renders or on a labelled folder.",
    "train depth": "Train a depth network on bundles.",
    "predict depth": "Run a trained depth network on images, or export it to ONNX.",
    "depth-study": "Run the depth experiments and write their report.",
}
USAGE = "\n".join(
    [
        "usage: ipd COMMAND [--help]\n\nCan a simulator's camera stand in for the real one?\n",
        *(f"  {name:<16}{summary}" for name, summary in COMMANDS.items()),
        "\nExit status: 0 done, 1 gate failed, 2 bad input or nothing to score.",
    ]
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    name = next((name for name in COMMANDS if words[: len(name.split())] == name.split()), None)
    if name is None:
        asked = words[-1:] in (["-h"], ["--help"], ["--version"])
        print(__version__ if words == ["--version"] else USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else FAILED
    spare_overheads()
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not be UTF-8, nor the terminal
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(name, words[len(name.split()) :])
    except Exception as error:  # Python's own status for a crash is 1, which is a failed gate's
        print(describe_error(error), file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(name: str, words: list[str]) -> int:
    import tyro

    command = import_module(f"{__name__}.{name.replace(' ', '_').replace('-', '_')}")
    style = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
    options = tyro.cli(command.Options, args=words, prog=f"ipd {name}", description=COMMANDS[name], config=style)
    # A flag overrides a parameter file even where it repeats the default, so keep track of which were typed.
    typed = {word.partition("=")[0].removeprefix("--").replace("-", "_") for word in words if word.startswith("--")}
    given = {key: value for key, value in options if key in typed or value != command.Options.model_fields[key].default}
    status: int = command.run(command.Options(**given))
    return status
