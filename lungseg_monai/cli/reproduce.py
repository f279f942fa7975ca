"""`lungseg reproduce`: both papers' experiments, from training to tables."""

import argparse
from pathlib import Path

from lungseg_monai.errors import UsageError


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="train and evaluate all networks, then compare them",
        description="Train and evaluate all networks, then compare them. Run it again to go on after a stop.",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="folder for the runs and the report")
    parser.add_argument("--dataset_dir", type=Path, help="default: $LUNGSEG_DATA, else data/")
    parser.add_argument("--preset", choices=("cpu", "paper"), default="cpu")
    parser.add_argument("--networks", nargs="+", metavar="NAME", help="default: all ten")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each ablation network (default: 3)")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, which share the cores")
    parser.add_argument("--imagenet", metavar="SOURCE", help="for the paper's FCN: download, none, or a file")
    parser.add_argument("options", nargs="*", metavar="-- SETTING", help="settings for every training run")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from lungseg_monai.bundling.catalogue import find_bundle
    from lungseg_monai.bundling.reproduction import NETWORKS, Reproduction
    from lungseg_monai.datasets import default_dataset_dir
    from lungseg_monai.evaluation.comparison import compare_runs

    dataset_dir, networks = args.dataset_dir or default_dataset_dir(), args.networks or NETWORKS
    if not dataset_dir.is_dir():
        raise UsageError(f"There is no data folder {dataset_dir}. Give --dataset_dir.")
    if min(args.jobs, args.seeds) < 1:
        raise UsageError("--jobs and --seeds must be at least 1.")
    networks = list(dict.fromkeys(find_bundle(name).name for name in networks))
    if args.preset == "paper" and "fcn" in networks and args.imagenet != "none":
        from lungseg_monai.networks import FCN
        from lungseg_monai.training.network import read_imagenet

        read_imagenet(FCN.imagenet_model, args.imagenet or "cached")  # fail now, not after days of other runs
    reproduction = Reproduction(dataset_dir, args.out, args.preset, args.jobs, args.imagenet, args.options)
    reproduction.run(networks, args.seeds)
    print(compare_runs([args.out], args.out / "report", dataset_dir))
