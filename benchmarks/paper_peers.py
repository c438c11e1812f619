"""The paper's classical baselines on UMLS, through PyKEEN."""

import torch
from runs import Result, load

PEERS = ["TransE", "TransH", "TransR", "TransD", "DistMult", "ComplEx"]
LEARNING_RATES = [0.01, 0.05]


def peer(name: str) -> Result:
    """Train at each learning rate, and return the test metrics of the best on validation."""
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import model_resolver
    from pykeen.training import LCWATrainingLoop
    from pykeen.triples import CoreTriplesFactory

    data = load("umls")
    train, valid, test = (torch.tensor(data[part].codes) for part in ("train", "valid", "test"))
    factory = CoreTriplesFactory.create(train, create_inverse_triples=True)

    def trained(lr: float) -> torch.nn.Module:
        penalty = {"regularizer": None} if name in ("DistMult", "ComplEx") else {}
        model = model_resolver.make(
            name,
            triples_factory=factory,
            embedding_dim=50,
            loss="crossentropy",
            random_seed=0,
            **penalty,
        )
        loop = LCWATrainingLoop(
            model=model,
            triples_factory=factory,
            optimizer="adam",
            optimizer_kwargs={"lr": lr},
            automatic_memory_optimization=False,
        )
        loop.train(factory, num_epochs=60, batch_size=128, use_tqdm=False, pin_memory=False)
        return model

    def metrics(model: torch.nn.Module, triples: torch.Tensor) -> Result:
        result = RankBasedEvaluator().evaluate(
            model,
            triples,
            batch_size=256,
            additional_filter_triples=[train, valid, test],
            use_tqdm=False,
        )
        return {
            key: result.get_metric(f"both.realistic.{key}")
            for key in ("mrr", "hits@10", "hits@3", "mr")
        }

    best = max(map(trained, LEARNING_RATES), key=lambda model: metrics(model, valid)["mrr"])
    return metrics(best, test)
