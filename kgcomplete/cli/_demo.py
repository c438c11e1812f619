"""The demo, as text: what the user is shown is the very code that ran."""

SCRIPT = """\
import kgcomplete as kg

umls = kg.load_umls()  # or: graph = kg.read_graph("triples.csv", descriptions="entities.csv")
model = kg.make_completer(random_state=0).fit(umls.train, model__X_val=umls.valid)
print("Score on the test set:", kg.evaluate(model, umls.test))

missing = kg.predict_missing(model, top=10)
triples = list(zip(missing["head"], missing["relation"], missing["tail"]))
missing["in_test_set"] = [triple in set(umls.test) for triple in triples]
print("\\nThe likeliest missing facts:")
print(missing[["head", "relation", "tail", "probability", "in_test_set"]].round(2).to_string())

print("\\nWhy the first one?")
print(kg.explain(model, triples[0], limit=4))
"""
