"""The names in a result folder, which `predict` writes and the other commands read."""

TABLE_NAME, STATE_NAME, REVIEW_NAME = "results.csv", ".lungseg", "review"


def mask_folder(mask: str) -> str:
    return mask.replace("_", "-")
