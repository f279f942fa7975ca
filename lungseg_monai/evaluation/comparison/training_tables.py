"""What the runs recorded while training: settings, the second paper's tables, and the latents' KL."""

from collections.abc import Sequence

from lungseg_monai.evaluation.comparison import published
from lungseg_monai.evaluation.comparison.runs import Network, setting_text
from lungseg_monai.evaluation.comparison.tables import OverSeeds, Row
from lungseg_monai.evaluation.history import best_index, kl_columns

KEYS = (*published.TRAINING_KEYS, "accuracy")
COLLAPSED_KL = 0.01  # nats


def second_paper_name(key: str) -> str:
    return "sensitivity" if key == "recall" else key


def runs_table(networks: Sequence[Network]) -> list[Row]:
    shown = ("seed", "preset", "image_size", "width", "parameters", "batch_size", "learning_rate")
    return [
        {
            "network": network.name,
            "run": run.name,
            **{key: run.settings.get(key) for key in shown},
            "trained_on": setting_text(run.settings.get("trained_on")),
            "epochs": int(run.history["epoch"][-1]),
            "best_epoch": int(run.history["epoch"][best_index(run.history)]),
            "films_seen": run.films_seen,
        }
        for network in networks
        for run in network.runs
    ]


def best_epoch_table(networks: Sequence[Network], phase: str) -> list[Row]:
    """Return the figures of `phase`, train or val, at each run's best epoch, and the paper's."""
    rows: list[Row] = []
    for network in networks:
        histories = [run.history for run in network.runs]
        ours = {
            second_paper_name(key): OverSeeds.of(
                history[column][best_index(history)] for history in histories
            )
            for key in KEYS
            for column in [f"{phase}_{key}"]
            if all(column in history for history in histories)
        }
        rows.append({"network": network.name, "source": "ours", "runs": len(histories), **ours})
        if figures := published.TRAINING[phase].get(network.bundle):
            theirs = dict(zip(map(second_paper_name, published.TRAINING_KEYS), figures, strict=True))
            rows.append({"network": network.name, "source": "paper", **theirs})
    return rows


def latents_table(networks: Sequence[Network]) -> list[Row]:
    """Return the last epoch's KL by level, for each run that has latents."""
    rows: list[Row] = []
    for network in networks:
        for run in network.runs:
            if final := {column: run.history[column][-1] for column in kl_columns(run.history)}:
                collapsed = sum(kl < COLLAPSED_KL for kl in final.values())
                names = {"network": network.name, "seed": run.settings.get("seed")}
                rows.append({**names, **final, "collapsed": f"{collapsed} of {len(final)}"})
    return rows
