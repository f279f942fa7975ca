"""A bundle's flat JSON configs, merged from the shared workflows and its recipe."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser
from monai.bundle.utils import merge_kv

from lungseg_monai import __version__
from lungseg_monai.training.weights import Record

Config = dict[str, Any]


def as_json(content: Config) -> str:
    return json.dumps(content, indent=2) + "\n"


def read_recipe(definitions: Path, name: str) -> Config:
    return ConfigParser.load_config_file(definitions / "recipes" / f"{name}.yaml")


def build_configs(definitions: Path, name: str, record: Record | None) -> dict[str, Config]:
    """Return the configs by file name. `record` describes the bundle's own weights, if it has any."""
    recipe = read_recipe(definitions, name)
    paper = ConfigParser.load_config_file(definitions / "papers" / f"{recipe['paper']}.yaml")
    network = recipe["network"] | {"width": recipe["widths"]["paper"]}
    identity = {"bundle": name, **{f"network_def#{key}": value for key, value in network.items()}}
    widths = dict.fromkeys(("demo", "refine"), recipe["widths"]["cpu"]) | recipe["widths"]
    training = {"presets#paper": deepcopy(paper)}
    if "presets" in recipe:
        own = {preset: _changed(paper, changes) for preset, changes in recipe["presets"].items()}
        training = {"presets": {"paper": deepcopy(paper), **own}}
    else:
        training |= {f"presets#{preset}#settings#width": width for preset, width in widths.items()}

    def merged(*workflows: str, **overrides: Any) -> Config:
        files = [definitions / f"{workflow}.yaml" for workflow in workflows]
        return _changed(ConfigParser.load_config_files(files), overrides)

    size = [paper["settings"]["image_size"]] * 2
    metadata = {
        "version": __version__,
        "changelog": {__version__: "See the changelog of lungseg_monai."},
        "required_packages_version#lungseg_monai": __version__,
        "name": name,
        "description": recipe["title"],
        "references": [recipe["source"]],
        "network_data_format#inputs#image#spatial_shape": size,
        "network_data_format#outputs#pred#spatial_shape": size,
    }
    configs = {
        "train.json": merged("common", "train", **identity, **training, **recipe.get("train", {})),
        "multi_gpu_train.json": merged("multi_gpu_train"),
        "evaluate.json": merged("common", "apply", "evaluate", **identity, loss=paper["loss"]),
        "inference.json": merged("common", "apply", "inference", **identity),
        "metadata.json": merged("metadata", **metadata, **recipe.get("metadata", {})),
    }
    for file_name, step in recipe.get("prepare", {}).items():
        _add_last_step(configs[f"{file_name}.json"], step)
    return fit_to_weights(configs, record) if record else configs


def _changed(config: Config, overrides: Config) -> Config:
    parser = ConfigParser(deepcopy(config))
    for key, value in overrides.items():
        merge_kv(parser, key, value)
    return parser.get()


def _add_last_step(config: Config, step: Config) -> None:
    """Put a transform into the preprocessing, just before the arrays become tensors."""
    chain = config.get("train", config)["preprocessing"]["transforms"]
    chain.insert([part["_target_"].endswith("ToChannelTensord") for part in chain].index(True), step)


def fit_to_weights(configs: dict[str, Config], record: Record) -> dict[str, Config]:
    """Make `network_def` and the metadata describe a set of weights, as MONAI's own tools expect."""
    configs = deepcopy(configs)
    for config in configs.values():
        if definition := config.get("network_def"):
            config["network_def"] = {
                key: definition[key] for key in ("_target_", "architecture")
            } | record.arguments
    metadata = configs["metadata.json"]
    formats = metadata["network_data_format"]
    formats["inputs"]["image"]["spatial_shape"] = formats["outputs"]["pred"]["spatial_shape"] = [
        record.image_size
    ] * 2
    channels = {str(number): name for number, name in enumerate(record.outputs)}
    formats["outputs"]["pred"] |= {"num_channels": len(channels), "channel_def": channels}
    metadata["data_source"] = " + ".join(record.trained_on)
    return configs
