"""Fit the five-step pipeline on the UMLS graph, score it and complete some triples."""

from sklearn.pipeline import Pipeline

import kgcomplete as kg

umls = kg.load_umls()

model = Pipeline(
    [
        ("clean", kg.DescriptionCleaner()),
        ("bert", kg.BertCLSStacker()),
        ("parse", kg.SemanticParser()),
        ("graph", kg.ParseGraphEncoder()),
        ("model", kg.ConvTransE(random_state=0)),
    ]
).fit(umls.train, model__X_val=umls.valid)

print(f"Test MRR: {model.score(umls.test):.3f}\n")

queries = [
    ("antibiotic", "treats", None),
    (None, "causes", "disease_or_syndrome"),
    ("gene_or_genome", None, "mental_process"),
]
answers = kg.complete(model, queries, k=3)
print(answers[["head", "relation", "tail", "probability"]].round(3).to_string(index=False))
