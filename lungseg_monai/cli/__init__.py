"""The `lungseg` command. Each module here is a subcommand, and imports what it needs when run."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError, UsageError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lungseg", description="Lung segmentation on chest X-rays.")
    parser.add_argument("--version", action="version", version=f"lungseg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return args.run(args) or 0
    except (LungsegError, OSError) as error:
        print(f"lungseg: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("lungseg: interrupted", file=sys.stderr)
        return 130
