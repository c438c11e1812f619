"""torchrun and Dask, as two processes on this machine."""

import os
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV
from toy_graphs import citizens, described_topics, quick

import kgcomplete as kg

TOGETHER = """
import os, joblib, kgcomplete as kg
from skorch.callbacks import Callback
from toy_graphs import citizens, quick

class Interrupt(Callback):
    armed = False
    def on_epoch_end(self, net, **kwargs):
        if Interrupt.armed and len(net.history) == 2:
            raise InterruptedError
    def on_batch_end(self, net, batch, **kwargs):
        results["rows"] = batch.anchors.tolist()

rank, umls, results = int(os.environ["RANK"]), kg.load_umls(), {}
for loss in ("softmax", "sampled"):
    results[loss] = quick(max_epochs=8, loss=loss, n_negatives=64).fit(umls.train, X_val=umls.valid)

# Only the leader has the checkpoint, as on machines with no folder in common.
model = kg.EvidenceReranker(quick(max_epochs=4, callbacks=[Interrupt()]), checkpoint=f"at{rank}")
graph = citizens(100, 20, 10)
results["whole"] = model.fit(graph).decision_function(graph)
Interrupt.armed = True
try:
    model.fit(graph)
except InterruptedError:
    Interrupt.armed = False
    results["resumed"] = model.fit(graph).decision_function(graph)

results["unseeded"] = quick(random_state=None).fit(citizens())
results["own"] = quick(distributed=False).fit(citizens(seed=rank))
try:
    quick().fit(citizens(seed=rank))
except ValueError as error:
    results["error"] = str(error)
joblib.dump(results, f"{rank}.joblib")
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torchrun")
    (folder / "fit.py").write_text(TOGETHER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    subprocess.run(
        [*launch, "--master-addr=127.0.0.1", f"--master-port={port}", "fit.py"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
        check=True,
        timeout=600,
    )
    return [joblib.load(folder / f"{rank}.joblib") for rank in range(2)]


@pytest.mark.parametrize("loss", ["softmax", "sampled"])
def test_two_processes_train_as_well_as_one(ranks, loss):
    umls = kg.load_umls()
    alone = quick(max_epochs=8, loss=loss, n_negatives=64).fit(umls.train, X_val=umls.valid)
    assert alone.score(umls.test) > 0.85
    assert ranks[0][loss].score(umls.test) == pytest.approx(alone.score(umls.test), abs=0.025)


@pytest.mark.parametrize("name", ["softmax", "sampled", "unseeded"])
def test_all_processes_end_with_one_model(ranks, name):
    assert joblib.hash(kg.entity_embeddings(ranks[0][name])) == joblib.hash(
        kg.entity_embeddings(ranks[1][name])
    )
    assert ranks[0][name].threshold_ == ranks[1][name].threshold_


def test_each_process_takes_its_own_half_of_a_batch(ranks):
    assert len(ranks[0]["rows"]) == len(ranks[1]["rows"]) == 32
    assert ranks[0]["rows"] != ranks[1]["rows"]


def test_a_team_resumes_from_its_leaders_checkpoint(ranks):
    for results in ranks:
        assert np.array_equal(results["resumed"], ranks[0]["whole"])


def test_different_graphs_are_refused_unless_each_fits_its_own(ranks):
    assert all("distributed=False" in results["error"] for results in ranks)
    assert ranks[0]["own"].validation_score_ != ranks[1]["own"].validation_score_


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, private_cache):
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(
            **workers, host="127.0.0.1", dashboard_address=None, local_directory=folder
        ) as own,
        Client(own) as client,
    ):
        yield client


@pytest.fixture
def one_thread():
    """As Dask's workers have: rounding depends on the number."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(n_threads)


def test_a_search_on_dask_gives_the_local_result(cluster, one_thread):
    # The texts are not in the cache, so the workers meet at its lock.
    graph = kg.KnowledgeGraph(citizens(100, 20, 10).triples, {"city1": "A city that Dask reads."})

    def search():
        model = kg.make_completer().set_params(model=quick())
        grid = {"model__lr": [0.003, 0.03]}
        return GridSearchCV(model, grid, cv=kg.GraphKFold(2), error_score="raise").fit(graph)

    cluster.run(torch.set_num_threads, 1)
    with joblib.parallel_config(backend="dask"):
        remote = search().cv_results_
    assert all(cluster.run(lambda: "skorch" in sys.modules).values())
    local = search().cv_results_
    assert remote["mean_test_score"].tolist() == local["mean_test_score"].tolist()


def test_a_search_on_threads_gives_the_serial_result():
    def scores(n_jobs):
        search = GridSearchCV(quick(), {"lr": [0.01, 0.03]}, cv=kg.GraphKFold(2), n_jobs=n_jobs)
        return search.fit(citizens()).cv_results_["mean_test_score"].tolist()

    with joblib.parallel_config(backend="threading"):
        assert scores(2) == scores(1)


def test_workers_encode_and_parse_as_this_process_does(cluster, tmp_path, monkeypatch):
    graph = described_topics(per_topic=5, n_test=1)[0]

    def features(folder):
        monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path / folder))
        steps = kg.SentenceEmbedder(precision="float32"), kg.SemanticParser()
        return [step.fit_transform(graph).features[step.feature_name] for step in steps]

    vectors, parses = features("here")
    with joblib.parallel_config(backend="dask"):
        remote_vectors, remote_parses = features("there")
    assert any(cluster.run(lambda: "hanlp" in sys.modules).values())
    assert remote_vectors == pytest.approx(vectors, abs=1e-4)
    assert [parse.lemmas for parse in remote_parses] == [parse.lemmas for parse in parses]
    assert len(list(tmp_path.glob("there/text/*.sqlite"))) == 2
