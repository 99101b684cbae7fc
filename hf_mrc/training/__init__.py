"""Training on the stock Trainer. `run.py` shows how these pieces fit."""

from hf_mrc.training.arguments import DataArguments, ModelArguments, RecipeArguments, parse_arguments
from hf_mrc.training.averaging import MovingAverageCallback
from hf_mrc.training.data.preparation import prepare_data
from hf_mrc.training.muon import Muon
from hf_mrc.training.run import run_training
from hf_mrc.training.trainer import QuestionAnsweringTrainer

__all__ = [
    "DataArguments",
    "ModelArguments",
    "MovingAverageCallback",
    "Muon",
    "QuestionAnsweringTrainer",
    "RecipeArguments",
    "parse_arguments",
    "prepare_data",
    "run_training",
]
