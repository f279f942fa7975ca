"""Model cards: a part about the network, from its recipe, and a part about one set of weights."""

from collections.abc import Mapping, Sequence
from typing import Any

from lungseg_monai.datasets.public import public_sets
from lungseg_monai.evaluation import ALL_SETS
from lungseg_monai.training.weights import Record

WEIGHTS_HEADING = "## Weights"


def describe_network(name: str, recipe: Mapping[str, Any], presets: Mapping[str, Any], template: str) -> str:
    rows = [
        [
            f"`{preset}`",
            s["width"],
            f"{s['image_size']}²",
            s["epochs"],
            s.get("films_per_epoch", "all"),
            s["batch_size"],
        ]
        for preset, s in ((preset, values["settings"]) for preset, values in presets.items())
    ]
    return template.format(
        name=name,
        title=recipe["title"],
        source=recipe["source"],
        presets=_table(["Preset", "Width", "Size", "Epochs", "Films an epoch", "Batch"], rows),
        choices="\n".join(f"- {choice}" for choice in recipe.get("choices", [])),
    )


def with_weights(card: str, record: Record | None, scores: Mapping[str, Any] | None) -> str:
    """Return the card with its last section, on the weights, written anew."""
    about_network = card.partition(WEIGHTS_HEADING)[0].rstrip()
    about_weights = _describe_weights(record, scores) if record else "This bundle comes without weights."
    return f"{about_network}\n\n{WEIGHTS_HEADING}\n\n{about_weights}\n"


def _describe_weights(record: Record, scores: Mapping[str, Any] | None) -> str:
    parts = [
        f"Width {record.arguments['width']} at {record.image_size}², from epoch {record.epoch} of a run "
        f"with the `{record.preset}` preset. They mark {', '.join(record.outputs).replace('_', ' ')}."
    ]
    if record.demo:
        parts.append("**These are demo weights, of no use on real films.**")
    parts.append("They saw only the following sets, whose terms bind the weights too:")
    parts.append("\n".join(f"- {_terms(name)}" for name in record.trained_on))
    if scores:
        header = ["Set", "Films", "Failures", "Dice", "95% interval", "Worst"]
        parts.append(_table(header, [_score_cells(row) for row in scores["rows"] if row["n"]]))
        parts.append(
            "Scored by `evaluate.json` at each reference mask's own size. `scores.json` has all metrics."
        )
    else:
        parts.append(
            f"They have not been evaluated. Validation Dice during training was {record.val_dice:.4f}."
        )
    return "\n\n".join(parts)


def _terms(name: str) -> str:
    if public := public_sets().get(name):
        return f"**{public.title}.** {public.credit}. {public.terms}"
    if name == "phantoms":
        return "Generated phantoms."
    return f"`{name}`: not a public set. Ask whoever sent the bundle for its terms."


def _score_cells(row: Mapping[str, Any]) -> list[Any]:
    dice = row["metrics"]["dice"]
    name = ", ".join(
        filter(None, [row["dataset"] * (row["dataset"] != ALL_SETS), row["split"], row["group"]])
    )
    interval = f"{dice['low']:.4f} to {dice['high']:.4f}" if dice["low"] is not None else ""
    return [
        f"`{name}`",
        row["n"],
        row["failures"],
        f"{dice['mean']:.4f}",
        interval,
        f"{row['worst_dice']:.4f}",
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))
