"""skorch's callbacks, interrupts and random number generators around the training loop."""

import signal
import threading

import numpy as np
import pytest
import torch
from sklearn.exceptions import NotFittedError
from skorch.callbacks import Callback, Checkpoint, EarlyStopping, LRScheduler, ProgressBar
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg

TRAIN, TEST = kg.split_graph(citizens(), 0.1, random_state=0)


@pytest.mark.parametrize(
    "scheduler",
    [
        LRScheduler("LambdaLR", lr_lambda=lambda epoch: 1.0),
        LRScheduler(
            torch.optim.lr_scheduler.OneCycleLR, max_lr=0.03, total_steps=9, cycle_momentum=False
        ),
    ],
    ids=["constant", "one-cycle"],
)
def test_a_scheduler_that_sets_absolute_rates_keeps_the_accuracy(scheduler):
    plain, scheduled = (quick(max_epochs=8, callbacks=own).fit(TRAIN) for own in ([], [scheduler]))
    assert scheduled.score(TRAIN) > 0.9
    assert scheduled.score(TEST) > 0.8 * plain.score(TEST)
    if scheduler.policy == "LambdaLR":
        assert np.array_equal(scheduled.decision_function(TEST), plain.decision_function(TEST))


class SignalInCallback(Callback):
    def on_batch_end(self, net, **_):
        signal.raise_signal(signal.SIGINT)


class RaiseBelowCallback(Callback):
    def on_batch_end(self, net, **_):
        self.handle_signal()

    def handle_signal(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize("callback", [SignalInCallback(), RaiseBelowCallback()])
def test_ctrl_c_leaves_no_half_fitted_model(callback):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    model = quick().fit(TRAIN).set_params(callbacks=[callback])
    with pytest.raises(KeyboardInterrupt):
        model.fit(TRAIN)
    signal.signal(signal.SIGINT, previous)
    with pytest.raises(NotFittedError):
        model.predict(TEST)


def test_skorchs_checkpoint_loads_its_best_epoch(tmp_path):
    checkpoint = Checkpoint(lambda net: len(net.history) == 2, dirname=tmp_path, load_best=True)
    model = quick(max_epochs=4, callbacks=[checkpoint]).fit(TRAIN, X_val=TEST)
    assert model.best_epoch_ == 2
    assert torch.equal(
        model.module_.entities.cpu(), torch.load(tmp_path / "params.pt")["entities"].cpu()
    )
    assert model.device == "auto"


def test_skorchs_progress_bar_counts_an_epochs_batches(capsys):
    model = quick(callbacks=[ProgressBar()]).fit(TRAIN)
    assert f"0/{model.history[0, 'train_batch_count']} " in capsys.readouterr().err


def test_early_stopping_is_skipped_where_nothing_is_held_out():
    with pytest.warns(UserWarning, match="EarlyStopping has no valid_loss"):
        model = quick(max_epochs=8, callbacks=[EarlyStopping()]).fit(random_triples(n_triples=20))
    assert len(model.history) == 8


def test_a_cpu_model_never_initialises_cuda(monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", fail)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", fail)
    model = kg.update(quick(device="cpu").fit(TRAIN), TEST)
    assert (model.predict_proba(TEST)[:, 1] == 1).all()


def test_an_update_in_another_thread_does_not_change_a_seeded_fit():
    fitted = quick().fit(TRAIN)
    thread = threading.Thread(target=kg.update, args=(fitted, TEST))

    class StartUpdate(Callback):
        def on_batch_begin(self, net, **_):  # between a batch's seed and its dropout masks
            if thread.ident is None:
                seed = torch.initial_seed()
                thread.start()
                for _ in range(500):
                    thread.join(0.002)
                    assert torch.initial_seed() == seed

    model = quick(callbacks=[StartUpdate()]).fit(TRAIN)
    thread.join()
    assert np.array_equal(model.decision_function(TEST), fitted.decision_function(TEST))
