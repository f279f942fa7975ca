"""Training runs side by side, in the tables of the two papers."""

from lungseg_monai.evaluation.comparison.document import compare_runs

__all__ = ["compare_runs"]
