"""`lungseg bundle`: see, copy, share and maintain the bundles."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg_monai.errors import UsageError

if TYPE_CHECKING:
    from lungseg_monai.training.weights import Weights


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("bundle", help="list, copy, pack, export, verify or sync the bundles")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    actions.add_parser("list", help="show the bundles").set_defaults(run=run_list)

    copy = actions.add_parser("copy", help="copy bundles out of the package, to run or change them")
    copy.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    copy.add_argument("-o", "--out", type=Path, default=Path("bundles"), help="default: bundles/")
    copy.set_defaults(run=run_copy)

    for action, job, suffix, run in (
        ("pack", "make one zip for a collaborator", ".zip", run_pack),
        ("export", "write a bundle's network and processing as ONNX", ".onnx", run_export),
    ):
        sub = actions.add_parser(action, help=job)
        sub.add_argument("name", metavar="NAME", help="a bundle's name or folder")
        sub.add_argument(
            "--run", "--weights", dest="weights", help="a run folder, a checkpoint, latest or shipped"
        )
        sub.add_argument("-o", "--out", type=Path, help=f"default: NAME{suffix}")
        sub.set_defaults(run=run, suffix=suffix)

    verify = actions.add_parser("verify", help="check bundles with MONAI's tools and an ONNX export")
    verify.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    verify.set_defaults(run=run_verify)

    sync = actions.add_parser("sync", help="regenerate configs and model cards from bundles/definitions")
    sync.add_argument(
        "--ship", type=Path, metavar="RUN", help="first make this run's weights its bundle's own"
    )
    sync.set_defaults(run=run_sync)


def run_list(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.catalogue import list_bundles, read_config

    for name, root in sorted(list_bundles().items()):
        weights = "pretrained" if (root / "models" / "model.pt").is_file() else ""
        print(f"{name:16}{weights:12}{read_config(root, 'metadata.json')['description']}")


def run_copy(args: argparse.Namespace) -> None:
    import shlex

    from lungseg_monai.bundling.catalogue import copy_bundles

    copied = copy_bundles(args.names, args.out)
    print(f"Copied {', '.join(root.name for root in copied) or 'nothing new'} to {args.out}. Train with:")
    config = args.out / (args.names[0] if args.names else "fvae_tta") / "configs" / "train.json"
    print(f"  python -m monai.bundle run training --config_file {shlex.quote(str(config))}")


def run_pack(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.pack import pack

    root, weights, out = _resolve(args, weights_needed=False)
    names = pack(root, weights, out)
    print(f"Packed {out} ({out.stat().st_size / 1e6:.1f} MB). Its docs/README.md says how to use it.")
    if weights and "docs/scores.json" not in names:
        print("It holds no scores, since these weights have not been evaluated.")


def run_export(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.export import export_onnx

    root, weights, out = _resolve(args, weights_needed=True)
    assert weights is not None
    export_onnx(root, weights, out)
    print(f"Wrote {out}")


def run_verify(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.catalogue import find_bundle, list_bundles
    from lungseg_monai.bundling.verify import verify

    for name in args.names or list_bundles():
        print(f"{name}: passed {', '.join(verify(find_bundle(name)))}", flush=True)


def run_sync(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.catalogue import LOCAL_DIR
    from lungseg_monai.bundling.sync import ship, sync

    if args.ship:
        ship(LOCAL_DIR, args.ship)
    print(f"Rewrote {len(sync(LOCAL_DIR))} files.")


def _resolve(args: argparse.Namespace, weights_needed: bool) -> tuple[Path, "Weights | None", Path]:
    from lungseg_monai.bundling.catalogue import find_bundle, read_config
    from lungseg_monai.training.runs import find_weights, has_weights

    root = find_bundle(args.name)
    bundle = read_config(root, "train.json")["bundle"]
    out = args.out or Path(bundle + args.suffix)
    if out.suffix.lower() != args.suffix:
        raise UsageError(f"-o must end in {args.suffix}, not '{out}'.")
    if not (weights_needed or args.weights or has_weights(bundle, root)):
        print(f"{bundle} has no weights, so it is packed for training only.")
        return root, None, out
    weights = find_weights(args.weights, bundle, root)
    if weights.path.name == "last.pt":
        raise UsageError("last.pt is for resuming. Give the run's folder or its model.pt.")
    print(f"Weights: {weights.describe()}")
    return root, weights, out
