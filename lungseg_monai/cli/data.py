"""`lungseg data`: get a public set, add your own, check either."""

import argparse
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lungseg_monai.errors import LungsegError, UsageError, did_you_mean

if TYPE_CHECKING:
    from lungseg_monai.datasets import Dataset
    from lungseg_monai.datasets.adding import Added, AddOptions

_USUAL_CONFIGS = Path("bundles/fvae_tta/configs")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("data", help="download a public set, add your own, or check one")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    fetch = actions.add_parser("fetch", help="download the open sets, and say how to get the others")
    fetch.add_argument("names", metavar="SET", nargs="*", help="such as montgomery (default: all)")
    fetch.set_defaults(run=run_fetch)

    add = actions.add_parser("add", help="make a manifest of your own films and masks")
    _add_source_options(add)
    add.set_defaults(run=run_add)

    check = actions.add_parser("check", help="name missing pairs, bad masks and patients in two splits")
    check.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="a manifest, a set's name, or a folder (default: all sets)",
    )
    check.add_argument("--manifest", action="append", default=[], help="the same as a TARGET")
    check.set_defaults(run=run_check)

    for action in (fetch, add, check):
        action.add_argument(
            "--dataset_dir",
            "--dataset-dir",
            metavar="DIR",
            type=_path,
            help="where the sets are kept (default: $LUNGSEG_DATA, else data/)",
        )


def _add_source_options(add: argparse.ArgumentParser) -> None:
    option = add.add_argument
    option("source", metavar="SOURCE", type=_path, help="a folder, zip or tar archive, CSV or Decathlon JSON")
    option("masks", metavar="MASKS", nargs="*", type=_path, help="folders of masks, if SOURCE has only films")
    option("--name", help="the set's name (default: that of SOURCE)")
    option("-o", "--output", metavar="FILE", type=_path, help="the manifest (default: DIR/NAME.yaml)")
    option("--labels", help="what mask values mean, by the patient's sides: right=1,left=2,heart=3")
    option("--manifest", help="take the labels and meaning from this manifest or public set")
    option(
        "--meaning",
        type=lambda word: word.replace("_", "-"),
        choices=("lungs", "whole-lungs"),
        help="whole-lungs if the masks take in the lung behind the heart (default: lungs)",
    )
    option("--patient-pattern", metavar="REGEX", help="finds the patient in a film's path: '^(\\d+)_'")
    option("--validation", metavar="SHARE", type=float, default=0.1, help="of patients (default: 0.1)")
    option("--test", metavar="SHARE", type=float, default=0.0, help="of patients (default: 0)")
    option("--resized-masks", action="store_true", help="masks cover their films at another size")
    option("--swap-sides", action="store_true", help="mask files are named for the side of the picture")
    option("--skip-bad", action="store_true", help="leave out unpaired files and cases with problems")
    option("--overwrite", action="store_true", help="replace a manifest of the same name")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def run_fetch(args: argparse.Namespace) -> int:
    from lungseg_monai.datasets import default_dataset_dir
    from lungseg_monai.datasets.discovery import list_folders
    from lungseg_monai.datasets.fetching import fetch_archive
    from lungseg_monai.datasets.public import public_sets

    sets, dataset_dir = public_sets(), args.dataset_dir or default_dataset_dir()
    for name in args.names:
        if name.lower() not in sets:
            raise UsageError(f"'{name}' is not one of {', '.join(sets)}. {did_you_mean(name, sets)}")
    status = 0
    for public in (sets[name.lower()] for name in args.names or sets):
        print(f"{public.name}: {public.title}. {public.credit}. {public.terms}", flush=True)
        dataset = public.recognise(list_folders(dataset_dir))
        if public.downloads and not (dataset and public.is_complete(dataset)):
            try:
                for url in public.downloads:
                    fetch_archive(url, dataset_dir / public.name)
            except LungsegError as error:  # the other sets may still come
                print(f"lungseg: error: {error}", file=sys.stderr)
                status = 1
                continue
            dataset = public.recognise(list_folders(dataset_dir))
        if dataset:
            print(f"  Ready: {_summary(dataset)}")
        elif public.by_hand:
            print(f"  To do by hand: {public.by_hand}\n  It may lie anywhere under {dataset_dir}")
        else:
            print(f"lungseg: error: {dataset_dir / public.name} is not laid out as expected", file=sys.stderr)
            status = 1
    return status


def run_add(args: argparse.Namespace) -> int:
    from lungseg_monai.datasets import default_dataset_dir
    from lungseg_monai.datasets.adding import build_dataset
    from lungseg_monai.datasets.archives import archive_stem, unpack
    from lungseg_monai.datasets.manifest import is_manifest, write_manifest
    from lungseg_monai.datasets.sources import read_source, real_path

    for path in (args.source, *args.masks):
        if not path.exists():
            raise UsageError(f"{path} does not exist")
    if files := [path for path in args.masks if not path.is_dir()]:
        raise UsageError(f"{files[0]} is not a folder of masks")
    source = args.source.resolve() if args.source.is_dir() else real_path(args.source)
    options = _add_options(args, source)
    manifest = args.output or (args.dataset_dir or default_dataset_dir()) / f"{options.name}.yaml"
    if manifest.exists() and not is_manifest(manifest):
        raise UsageError(f"{manifest} exists and is not a manifest. Give -o the name of a new file")
    if manifest.exists() and not args.overwrite:
        raise UsageError(f"{manifest} exists. Choose another --name, or replace it with --overwrite")
    if source.is_file() and archive_stem(source.name):
        archive, source = source, manifest.parent.resolve() / options.name
        unpack(archive, source)

    listing = read_source(source, [folder.resolve() for folder in args.masks])
    if listing.listed_in:
        print(f"Cases as listed in {listing.listed_in}")
    added = build_dataset(listing, options)
    write_manifest(added.dataset, manifest)
    _report(added, manifest)
    return 1 if added.problems else 0


def _add_options(args: argparse.Namespace, source: Path) -> "AddOptions":
    from lungseg_monai.datasets import parse_labels, read_meaning
    from lungseg_monai.datasets.adding import AddOptions
    from lungseg_monai.datasets.archives import archive_stem
    from lungseg_monai.datasets.manifest import check_name
    from lungseg_monai.datasets.public import public_sets

    if args.name and args.name.lower() in public_sets():
        raise UsageError(f"'{args.name}' is the name of a public set. Choose another")
    stem = args.output.stem if args.output else archive_stem(source.name) or source.stem
    if not args.output and stem.lower() in ("dataset", "images", "cases"):
        stem = source.parent.name
    name = args.name or re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:80] or "films"
    meaning, labels = read_meaning(args.manifest, args.dataset_dir) if args.manifest else ("lungs", None)
    try:
        pattern = re.compile(args.patient_pattern) if args.patient_pattern else None
    except re.error as error:
        raise UsageError(f"--patient-pattern is not a regular expression: {error}") from error
    return AddOptions(
        name=check_name(f"my_{name}" if name.lower() in public_sets() else name),
        meaning=args.meaning.replace("-", "_") if args.meaning else meaning,
        labels=parse_labels(args.labels) if args.labels else labels,
        patient_pattern=pattern,
        validation=args.validation,
        test=args.test,
        resized_masks=args.resized_masks,
        swap_sides=args.swap_sides,
        skip_bad=args.skip_bad,
    )


def _report(added: "Added", manifest: Path) -> None:
    from lungseg_monai.datasets.checks import describe_problems
    from lungseg_monai.datasets.patients import BY_CONTENT

    for problem in added.skipped:
        print(f"Left out: {problem.kind}: {problem.message}")
    print(f"{added.dataset.name}: {_summary(added.dataset)}")
    for how, count in added.patients_told.items():
        print(f"Patients of {count} films: {how}")
    if BY_CONTENT in added.patients_told:
        print("If some films share a patient, give --patient-pattern or a CSV file with a patient column.")
    print(f"Wrote {manifest}", flush=True)
    if added.problems:
        print(
            f"lungseg: error: {describe_problems(added.problems)}\nTraining will stop on these. "
            "Mend them and add the set again with --overwrite; --skip-bad leaves out films with problems.",
            file=sys.stderr,
        )
        return
    print(_next_step(manifest, trains=bool(added.dataset.split("train"))))


def _next_step(manifest: Path, trains: bool) -> str:
    """Return a command that works from here: in a bundle's own folder, in a checkout, or elsewhere."""
    job, workflow = ("train", "training") if trains else ("evaluate", "evaluating")
    in_bundle = Path("configs/train.json").is_file()
    config = (Path("configs") if in_bundle else _USUAL_CONFIGS) / f"{job}.json"
    words = ["python", "-m", "monai.bundle", "run", workflow, "--config_file", config.as_posix()]
    words += ["--manifest", str(manifest.absolute())]
    if in_bundle and Path("models/model.pt").is_file():
        words += ["--weights", "shipped"]
    first = [] if config.is_file() else ["lungseg bundle copy"]
    return "\n  ".join([f"{job.capitalize()} on it with:", *first, shlex.join(words)])


def run_check(args: argparse.Namespace) -> int:
    from lungseg_monai.datasets import check_dataset, default_dataset_dir, find_datasets, load_manifest
    from lungseg_monai.datasets.public import public_sets

    dataset_dir = args.dataset_dir or default_dataset_dir()
    datasets: list[Dataset] = []
    for target in (args.targets + args.manifest) or [dataset_dir]:
        is_folder = target is dataset_dir or _path(target).is_dir()
        # A set that was added from a folder bears that folder's name.
        if is_folder and target in find_datasets(dataset_dir):
            is_folder = target in public_sets() and bool(find_datasets(_path(target)))
        datasets += _sets_in(_path(target)) if is_folder else [load_manifest(target, dataset_dir)]
    count = 0
    for dataset in datasets:
        print(f"{dataset.name}: {_summary(dataset)}", flush=True)
        if (public := public_sets().get(dataset.name)) and not public.is_complete(dataset):
            print(f"  only {len(dataset.cases)} of the set's {len(public.splits)} films")
        for problem in check_dataset(dataset, decode_films=True):
            print(f"  {problem.kind}: {problem.message}")
            count += 1
    print(f"{count or 'No'} problem{'s' * (count != 1)}.")
    return 1 if count else 0


def _sets_in(folder: Path) -> list["Dataset"]:
    from lungseg_monai.datasets import find_datasets
    from lungseg_monai.datasets.discovery import list_folders
    from lungseg_monai.datasets.public import public_sets

    found, folders = find_datasets(folder), list_folders(folder)
    for name, public in public_sets().items():
        if name not in found and public.has_files(folders):
            print(f"{name}: not usable, for its films or its masks are missing. {public.by_hand}")
    if not found:
        raise LungsegError(
            f"{folder} {'holds no set' if folder.is_dir() else 'does not exist'}. `lungseg data fetch` "
            "downloads public sets, and `lungseg data add` makes a manifest of your own films"
        )
    return list(found.values())


def _summary(dataset: "Dataset") -> str:
    from lungseg_monai.datasets.model import SPLITS

    splits = ", ".join(f"{len(cases)} {split}" for split in SPLITS if (cases := dataset.split(split)))
    patients = len({case.patient for case in dataset.cases})
    return (
        f"{len(dataset.cases)} films of {patients} patients ({splits}), {dataset.meaning.replace('_', ' ')}"
    )
