"""Training scripts for the tests. The argument names one of the functions."""

import multiprocessing
import sys

import torch
from keras.src.callbacks.callback_list import CallbackList
from keras.src.saving.saving_api import save_model
from keras.src.trainers.epoch_iterator import EpochIterator
from torch import distributed
from torch.autograd.profiler import profile
from torch.optim.optimizer import SGD
from torch.profiler._cuspy.core import Cuspy
from torch.utils.data.dataloader import DataLoader
from torch.utils.tensorboard.writer import SummaryWriter


def plain() -> None:
    optimizer = SGD()
    for index, _ in enumerate(DataLoader(10, 32)):
        optimizer.step()
        SummaryWriter().add_scalar("loss", value=0.5)
        if index == 5:
            print(torch.save("weights", name="file"))


def accumulating_with_two_optimizers() -> None:
    rare, frequent = SGD(), SGD()
    rare.step()
    for index, _ in enumerate(DataLoader(40, 8, stated=False), 1):
        if index % 2 == 0:
            frequent.step()
        if index % 10 == 0:
            rare.step()
            list(DataLoader(3, 100))


def as_rank(rank: int) -> None:
    distributed.rank_and_size[:] = rank, 2
    plain()


def forking() -> None:
    ranks = [multiprocessing.get_context("fork").Process(target=as_rank, args=(rank,)) for rank in (1, 0)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()


def interrupted() -> None:
    plain()
    raise KeyboardInterrupt


def failing() -> None:
    SummaryWriter().add_scalar("", 0.5)


def profiling() -> None:
    profile("cpu")._prepare_trace()
    plain()
    print(profile("cuda")._prepare_trace())
    plain()


def profiling_with_cuspy() -> None:
    plain()
    print(Cuspy()._subscribe_locked())
    plain()


def with_closures() -> None:
    optimizer = SGD()
    for index in range(6):

        def forward() -> str:
            return torch.save("loss", name="closure")

        print(optimizer.step(forward) if index % 2 == 0 else optimizer.step(closure=forward))


def replaying_a_captured_step() -> None:
    optimizer, step, other = SGD(), torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    for _ in range(5):
        optimizer.step()
    step.capture_begin()
    optimizer.step()
    step.capture_end()
    other.capture_begin()
    other.capture_end()
    for _ in DataLoader(26, 8):
        other.replay()
        step.replay()


def with_compiled_updates() -> None:
    """No hook runs, and the evaluation has more batches than the training."""
    for _ in range(2):
        list(DataLoader(10, 32))
        torch.gradients = False
        list(DataLoader(30, 5))
        torch.gradients = True


def evaluating_with_gradients() -> None:
    plain()
    list(DataLoader(100, 5))


def fit() -> None:
    callbacks = CallbackList()
    for _ in range(2):
        for batch in EpochIterator(6, 48):
            callbacks.on_train_batch_end(batch)
        list(EpochIterator(2, 7))
        save_model("model")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
