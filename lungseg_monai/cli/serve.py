"""`lungseg serve`: a DICOM node that receives films and sends back their results."""

import argparse
import importlib.util
import logging
from pathlib import Path

from lungseg_monai.errors import UsageError
from lungseg_monai.serving.settings import FIELDS, flag, load_settings


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "serve",
        help="run a DICOM node: films in, SEG and SR out",
        description="Receive films by C-STORE, and send a Segmentation and a report for each to another node "
        "or a folder. What the node has accepted survives a restart.",
        epilog="Example: lungseg serve --destination PACS@127.0.0.1:4242",
    )
    parser.add_argument("--config", metavar="YAML", type=Path, help="a file with these settings; flags win")
    for name, setting in FIELDS.items():
        default = ",".join(setting.default) if isinstance(setting.default, tuple) else setting.default
        parser.add_argument(
            *["-o"] * (name == "output"),
            flag(name),
            action="append",
            metavar=setting.metadata["metavar"],
            help=setting.metadata["help"] + (f" (default: {default})" if default else ""),
        )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if not importlib.util.find_spec("pynetdicom"):
        raise UsageError("The node needs pynetdicom: pip install 'lungseg_monai[serve]'")
    typed = {}
    for name, setting in FIELDS.items():
        if texts := getattr(args, name):
            if len(texts) > 1 and not isinstance(setting.default, tuple):
                raise UsageError(f"{flag(name)} can be given only once.")
            typed[name] = ",".join(texts)
    settings = load_settings(args.config, typed)

    from lungseg_monai.serving.node import serve

    # Only the node's own log is shown. The libraries' logs quote patients' details.
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("lungseg_monai.serving")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    serve(settings)
