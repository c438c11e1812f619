import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

import kgcomplete as kg
from kgcomplete.text import TextCache

TRIPLES = [(f"e{head}", "r", f"e{tail}") for head in range(6) for tail in range(6)]
STEPS = [
    kg.DescriptionCleaner(),
    kg.BertCLSStacker(),
    kg.SentenceEmbedder(),
    kg.SemanticParser(),
    kg.ParseGraphEncoder(),
]


class Length(kg.EntityTransformer):
    feature_name = "length"

    def __init__(self, scale=1):
        self.scale = scale

    def encode(self, graph, positions):
        return [[self.scale * len(text)] for text in graph.texts(positions)]


@pytest.fixture
def graph():
    return kg.KnowledgeGraph(TRIPLES, {f"e{n}": f"<p>{'word ' * n}end</p>" for n in range(6)})


@pytest.mark.parametrize("routing", [False, True])
def test_transform_gives_what_fit_transform_gives(graph, tmp_path, routing):
    steps = [("clean", kg.DescriptionCleaner()), ("length", Length()), ("end", "passthrough")]
    pipeline = Pipeline(steps, memory=str(tmp_path))
    expected = [[5 * n + 3] for n in range(6)]
    with sklearn.config_context(enable_metadata_routing=routing):
        for _ in range(2):
            assert pipeline.fit_transform(graph).features["length"].tolist() == expected
        lazy = pickle.loads(pickle.dumps(pipeline.transform(graph[:4])))
    assert lazy.features["length"].tolist() == expected
    assert lazy.features.rows("length", np.array([5, 0])).tolist() == [[28], [3]]
    assert list(lazy) == list(graph[:4])
    assert not graph.features


def test_a_plain_list_is_read_by_its_ids():
    result = Length().fit_transform([(2010, "r", "a")])
    assert result.features["length"].tolist() == [[4], [1]]
    assert not result.introduces_entities


def test_a_returned_graph_does_not_follow_later_parameters():
    step = Length().fit(TRIPLES)
    result = step.transform(TRIPLES)
    step.set_params(scale=10)
    assert result.features["length"][0] == [2]


def test_a_step_without_its_input_passes_the_graph_on(graph):
    step = Length()
    step.input_feature = "text"
    assert step.fit_transform(graph) is graph
    assert step.transform(graph) is graph
    assert "length" in step.fit_transform(kg.DescriptionCleaner().fit_transform(graph)).features


def test_mistakes_in_a_subclass_are_named(graph):
    step = Length()
    step.encode = lambda graph, positions: [[0]]
    with pytest.raises(ValueError, match="returned 1 rows for 6 entities"):
        step.fit_transform(graph)
    step.feature_name = None
    with pytest.raises(TypeError, match="must set feature_name"):
        step.fit(graph)


def test_a_parallel_grid_search_encodes_each_text_once(graph, tmp_path):
    log = tmp_path / "encoded.txt"

    class Counting(kg.EntityTransformer):
        feature_name = "counted"

        def encode(self, graph, positions):
            def compute(texts):
                with log.open("a") as file:
                    file.writelines(f"{text}\n" for text in texts)
                yield texts, np.ones((len(texts), 2))

            return TextCache("counted", {"log": str(log)}).arrays(graph.texts(positions), compute)

    class Total(BaseEstimator):
        def __init__(self, weight=1):
            self.weight = weight

        def fit(self, X, y=None):
            self.fitted_ = True
            return self

        def score(self, X, y=None):
            return self.weight * X.features["counted"].sum()

    steps = [("clean", kg.DescriptionCleaner()), ("count", Counting()), ("model", Total())]
    grid = {"clean__max_characters": [100, 200, 300], "model__weight": [1, 2, 3]}
    search = GridSearchCV(Pipeline(steps), grid, cv=3, n_jobs=2, error_score="raise").fit(graph)
    assert search.best_score_ == 36
    assert sorted(log.read_text().splitlines()) == [f"{'word ' * n}end" for n in range(6)]


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_follows_scikit_learn_conventions(step):
    name = type(step).__name__
    estimator_checks.check_no_attributes_set_in_init(name, step)
    estimator_checks.check_parameters_default_constructible(name, step)
    estimator_checks.check_get_params_invariance(name, step)
    estimator_checks.check_set_params(name, step)
    with pytest.raises(NotFittedError):
        step.transform(TRIPLES)
    with pytest.raises(ValueError, match="shape"):
        clone(step).fit([("a", "b")])


@pytest.mark.parametrize(
    "step",
    [
        kg.DescriptionCleaner(max_characters=0),
        kg.BertCLSStacker(model=None),
        kg.BertCLSStacker(max_length=2),
        kg.BertCLSStacker(device="tpu"),
        kg.SentenceEmbedder(precision="half"),
        kg.SentenceEmbedder(batch_tokens=0.5),
        kg.SentenceEmbedder(revision=1),
    ],
    ids=str,
)
def test_fit_names_a_bad_parameter(step):
    parameter = str(step).partition("(")[2].partition("=")[0]
    with pytest.raises(ValueError, match=f"^{parameter}"):
        step.fit(TRIPLES)
