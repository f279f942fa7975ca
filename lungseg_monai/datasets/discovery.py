"""Finding the sets in a folder, or one set by its name or manifest."""

import os
from pathlib import Path

from lungseg_monai.datasets.documents import read_document
from lungseg_monai.datasets.labels import Labels
from lungseg_monai.datasets.layouts import Folders, group_by_folder
from lungseg_monai.datasets.manifest import is_manifest, parse_manifest
from lungseg_monai.datasets.model import MASKLESS, Dataset
from lungseg_monai.datasets.public import PublicSet, public_sets
from lungseg_monai.errors import LungsegError, did_you_mean
from lungseg_monai.io import find_files

MANIFEST_SUFFIXES = (".yaml", ".yml")


def default_dataset_dir() -> Path:
    return Path(os.environ.get("LUNGSEG_DATA") or "data").expanduser()


def list_folders(dataset_dir: Path) -> Folders:
    root = Path(dataset_dir).expanduser().absolute()
    root = root.resolve() if ".." in root.parts else root  # some layouts go by the folder's own name
    # A volume's lost+found cannot be listed, and must not hide the sets beside it.
    return group_by_folder(find_files(root, on_error=lambda path, error: None))


def find_datasets(dataset_dir: Path) -> dict[str, Dataset]:
    """Return the public sets anywhere under a folder, and the users' manifests directly in it.

    Only names are looked at. A folder that is missing holds no sets.
    """
    folders = list_folders(dataset_dir)
    found = {
        name: dataset for name, public in public_sets().items() if (dataset := public.recognise(folders))
    }
    for path, dataset in _stored_manifests(dataset_dir).items():
        if found.setdefault(dataset.name, dataset) is not dataset:
            raise LungsegError(f"{path}: another set there is also named '{dataset.name}'. Rename one")
    return found


def load_manifest(manifest: str | Path, dataset_dir: Path | None = None) -> Dataset:
    """Return a set by its manifest file, or by its name if it lies under `dataset_dir`."""
    dataset_dir = dataset_dir or default_dataset_dir()
    path = Path(manifest).expanduser()
    if path.is_file():
        document = read_document(path)
        if "layouts" not in document:
            return parse_manifest(document, path)
        manifest = str(document.get("name"))  # one of the descriptions in data_manifests/
    if public := public_sets().get(str(manifest).lower()):
        return _require_public(public, dataset_dir)
    stored = {dataset.name: dataset for dataset in _stored_manifests(dataset_dir).values()}
    if str(manifest) in stored:
        return stored[str(manifest)]
    if path.is_dir():
        raise LungsegError(f"{path} is a folder, not a manifest. `lungseg data add` makes a manifest of it")
    hint = "" if path.suffix else did_you_mean(str(manifest), [*public_sets(), *stored])
    fault = f"'{manifest}' is neither a manifest file, nor a public set, nor a set in {dataset_dir}."
    raise LungsegError(f"{fault} {hint}".strip())


def read_meaning(manifest: str | Path, dataset_dir: Path | None = None) -> tuple[str, Labels | None]:
    """Return what a set's masks show, and what their values mean. A public set need not be present."""
    if public := public_sets().get(str(manifest).lower()):
        meaning, labels = public.meaning, next((lay.labels for lay in public.layouts if lay.labels), None)
    else:
        dataset = load_manifest(manifest, dataset_dir)
        meaning, labels = dataset.meaning, dataset.cases[0].labels
    if meaning in MASKLESS:
        raise LungsegError(f"{manifest} is a set without masks")
    return meaning, labels


def _require_public(public: PublicSet, dataset_dir: Path) -> Dataset:
    if dataset := public.recognise(list_folders(dataset_dir)):
        return dataset
    raise LungsegError(
        f"{dataset_dir} holds no films of {public.name} with their masks. "
        f"To get them, run: lungseg data fetch {public.name}"
    )


def _stored_manifests(dataset_dir: Path) -> dict[Path, Dataset]:
    stored = {}
    for path in sorted(Path(dataset_dir).expanduser().glob("[!.]*")):
        if path.suffix.lower() in MANIFEST_SUFFIXES and is_manifest(path):
            document = read_document(path)
            if "layouts" not in document:
                stored[path] = parse_manifest(document, path)
    return stored
