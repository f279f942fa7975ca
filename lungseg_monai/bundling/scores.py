"""The scores that travel with a set of weights: means and intervals, with no film, patient or path."""

import json
from pathlib import Path
from typing import Any

from lungseg_monai.evaluation import read_summary
from lungseg_monai.training.weights import Weights, fingerprint

SCORES_FILE = Path("docs", "scores.json")


def find_scores(weights: Weights) -> dict[str, Any] | None:
    """Return the scores of exactly these weights, from their run folder or their bundle."""
    folder = weights.path.parent
    if (folder / "evaluation" / "summary.json").is_file():
        summary = read_summary(folder / "evaluation")
    elif (folder.parent / SCORES_FILE).is_file():
        summary = json.loads((folder.parent / SCORES_FILE).read_bytes())
    else:
        return None
    context = {key: summary["context"].get(key) for key in ("bundle", "trained_on", "weights_fingerprint")}
    return (
        summary | {"context": context}
        if context["weights_fingerprint"] == fingerprint(weights.path)
        else None
    )
