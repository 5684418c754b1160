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


def fit() -> None:
    callbacks = CallbackList()
    for _ in range(2):
        for batch in EpochIterator(6, 48):
            callbacks.on_train_batch_end(batch)
        list(EpochIterator(2, 7))
        save_model("model")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
