"""The parts that the bundles' workflows are assembled from. Bundles name them by these paths only."""

from lungseg_monai.training.applying import FilmLoader, applying_settings, stack_films
from lungseg_monai.training.data import Batches, PrepareBatch, ShuffledBatches, TrainingData
from lungseg_monai.training.evaluating import Evaluation
from lungseg_monai.training.handlers import LearningRateSchedule, RecordEpochs, SeedEachEpoch, ShareBatchNorm
from lungseg_monai.training.hardware import AutocastInferer, start_processes
from lungseg_monai.training.inferring import Inference
from lungseg_monai.training.invocation import check_invocation, find_bundle_root
from lungseg_monai.training.metrics import EpochScores
from lungseg_monai.training.network import teacher_networks, training_network
from lungseg_monai.training.optimizers import ConvMuon
from lungseg_monai.training.progress import Pictures, ProgressBar, TensorBoardEvents
from lungseg_monai.training.run import TrainingRun, check_folder
from lungseg_monai.training.settings import training_settings

__all__ = [
    "AutocastInferer",
    "Batches",
    "ConvMuon",
    "EpochScores",
    "Evaluation",
    "FilmLoader",
    "Inference",
    "LearningRateSchedule",
    "Pictures",
    "PrepareBatch",
    "ProgressBar",
    "RecordEpochs",
    "SeedEachEpoch",
    "ShareBatchNorm",
    "ShuffledBatches",
    "TensorBoardEvents",
    "TrainingData",
    "TrainingRun",
    "applying_settings",
    "check_folder",
    "check_invocation",
    "find_bundle_root",
    "stack_films",
    "start_processes",
    "teacher_networks",
    "training_network",
    "training_settings",
]
