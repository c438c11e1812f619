"""A fit that is stopped, and started again."""

import errno
import os
import subprocess
import sys
import time
from functools import cache
from unittest import mock

import joblib
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from skorch.callbacks import Callback, EarlyStopping, LRScheduler
from toy_graphs import citizens, quick

import kgcomplete as kg
from kgcomplete.training import _checkpoint

GRAPH = citizens(100, 20, 10)
LAYERED = GRAPH.with_feature("layers", np.random.default_rng(0).normal(size=(130, 3, 4)))

FIT = """
import joblib, kgcomplete as kg
from kgcomplete.training._checkpoint import Checkpoint
from toy_graphs import citizens, quick
Checkpoint.is_due = property(lambda self: print(flush=True) or True)  # a line and a save a batch
first_stage = quick(max_epochs=4, loss="sampled", validation_fraction=0.1)
model = kg.EvidenceReranker(first_stage, checkpoint="progress")
joblib.dump(model.fit(citizens()), "model.joblib")
"""


class Interrupt(Callback):
    """Counts batches, and fails in one. Neither is part of what a checkpoint keeps."""

    fatal_batch = n_batches = 0

    def on_batch_end(self, net, **kwargs):
        Interrupt.n_batches += 1
        if Interrupt.n_batches == Interrupt.fatal_batch:
            raise InterruptedError


def fit(model, fatal_batch=0, graph=LAYERED):
    Interrupt.fatal_batch, Interrupt.n_batches = fatal_batch, 0
    if not fatal_batch:
        return model.fit(graph)
    with pytest.raises(InterruptedError):
        model.fit(graph)


def make(directory, **parameters):
    callbacks = [Interrupt(), LRScheduler("StepLR", step_size=1, gamma=0.9), EarlyStopping()]
    defaults = {"embedding_dim": 8, "bert_channels": 2, "encoder_steps": 12, "batch_size": 64}
    return quick(checkpoint=directory, callbacks=callbacks, **defaults | parameters)


@pytest.fixture(scope="module")
def epoch_size():
    return fit(make(None)).history[0, "train_batch_count"]


def assert_same(first, second, graph=GRAPH):
    assert np.array_equal(first.decision_function(graph), second.decision_function(graph))
    assert first.validation_score_ == second.validation_score_
    first, second = (getattr(model, "estimator_", model) for model in (first, second))
    assert (
        first.history[:, ["train_loss", "valid_mrr"]]
        == second.history[:, ["train_loss", "valid_mrr"]]
    )


@cache
def fit_without_checkpoint(loss):
    return fit(make(None, loss=loss)), Interrupt.n_batches


@settings(max_examples=8)
@given(fatal_batch=st.integers(1, 27), loss=st.sampled_from(["softmax", "sampled"]))
def test_a_fit_goes_on_from_its_last_batch(tmp_path, monkeypatch, fatal_batch, loss):
    monkeypatch.setattr(_checkpoint.Checkpoint, "is_due", True)
    whole, n_batches = fit_without_checkpoint(loss)
    fit(make(tmp_path, loss=loss), fatal_batch)
    assert_same(fit(make(tmp_path, loss=loss)), whole)
    assert Interrupt.n_batches == n_batches - fatal_batch + 1
    assert not os.listdir(tmp_path)


def test_a_killed_fit_resumes_to_the_same_result(tmp_path):
    # One hold-out, since the kills would all be in the first fold. The next test has the folds.
    first_stage = quick(max_epochs=4, loss="sampled", validation_fraction=0.1)
    whole = kg.EvidenceReranker(first_stage)
    is_due = mock.PropertyMock(return_value=False)  # read once for each batch
    with mock.patch.object(_checkpoint.Checkpoint, "is_due", is_due):
        clone(whole).set_params(checkpoint=tmp_path / "whole").fit(citizens())
    whole.fit(citizens())
    assert whole.trust_ > 0
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
    }
    command = {"args": [sys.executable, "-c", FIT], "cwd": tmp_path, "env": environment}
    random, n_done = np.random.default_rng(0), 0
    for n_batches in random.integers(5, 45, size=2):
        with subprocess.Popen(**command, stdout=subprocess.PIPE) as process:
            n_done += sum(len(process.stdout.readline()) for _ in range(n_batches)) - 1
            time.sleep(random.uniform(0, 0.02))  # into a batch, or into a save
            process.kill()
        assert not (tmp_path / "model.joblib").exists()
    n_left = len(subprocess.check_output(**command))
    assert n_left <= is_due.call_count - n_done
    assert_same(joblib.load(tmp_path / "model.joblib"), whole, citizens())


def test_a_reranker_resumes_after_every_save_and_repeats_none(tmp_path, monkeypatch):
    save, saved = _checkpoint.Checkpoint.save, []

    def save_and_fail(self, name, state):
        save(self, name, state)
        saved.append(name)
        if failing:
            raise InterruptedError

    monkeypatch.setattr(_checkpoint.Checkpoint, "save", save_and_fail)
    monkeypatch.setattr(_checkpoint.Checkpoint, "is_due", False)
    model, failing = kg.EvidenceReranker(quick(max_epochs=2), checkpoint=tmp_path), False
    whole = clone(model).fit(GRAPH)
    assert whole.trust_ > 0
    expected, saved, failing = saved, [], True
    for _ in expected:
        with pytest.raises(InterruptedError):
            model.fit(GRAPH)
    assert_same(model.fit(GRAPH), whole)
    assert saved == expected


def test_a_fit_with_no_seed_resumes(tmp_path, epoch_size):
    fit(make(tmp_path, random_state=None), fatal_batch=2 * epoch_size + 2)
    fit(make(tmp_path, random_state=None))
    assert Interrupt.n_batches == epoch_size

    fit(make(tmp_path, random_state=None), fatal_batch=2 * epoch_size + 2)
    min(tmp_path.glob("*/*"), key=os.path.getsize).unlink()  # the seed
    fit(make(tmp_path, random_state=None))
    assert Interrupt.n_batches == 3 * epoch_size  # those weights have seen what is held out now


@pytest.mark.parametrize(
    ("parameters", "graph"),
    [
        ({"lr": 0.02}, LAYERED),
        ({"random_state": 1}, LAYERED),
        ({}, LAYERED[1:]),
        ({}, LAYERED.with_feature("layers", -LAYERED.features["layers"])),
    ],
)
def test_another_fit_neither_uses_nor_deletes_it(tmp_path, parameters, graph):
    fit(make(tmp_path), fatal_batch=20)
    other = fit(make(tmp_path, **parameters), graph=graph)
    assert_same(other, fit(make(None, **parameters), graph=graph))
    assert len(os.listdir(tmp_path)) == 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:999], lambda data: data[:9000] + b"?" + data[9001:]]
)
def test_a_damaged_checkpoint_is_redone(tmp_path, damage):
    fit(make(tmp_path), fatal_batch=20)
    path = max(tmp_path.glob("*/*"), key=os.path.getsize)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="is damaged"):
        assert_same(fit(make(tmp_path)), fit(make(None)))


def test_a_full_disk_is_named_and_the_last_checkpoint_kept(tmp_path, monkeypatch, epoch_size):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fit(make(tmp_path), fatal_batch=epoch_size + 3)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        with pytest.raises(OSError, match=r"Cannot save a checkpoint.*No space.*resumes"):
            fit(make(tmp_path))
    fit(make(tmp_path))
    assert Interrupt.n_batches == 2 * epoch_size


def test_a_file_is_no_checkpoint_directory():
    with pytest.raises(ValueError, match="checkpoint must be the path of a directory"):
        quick(checkpoint=__file__).fit(GRAPH)


@pytest.mark.gpu
def test_a_gpu_fit_resumes(tmp_path, epoch_size):
    whole = fit(make(None, device="cuda"))
    fit(make(tmp_path, device="cuda"), fatal_batch=2 * epoch_size + 2)
    resumed = fit(make(tmp_path, device="cuda"))
    assert Interrupt.n_batches == epoch_size
    assert resumed.history[:, "train_loss"] == pytest.approx(
        whole.history[:, "train_loss"], rel=0.02
    )
