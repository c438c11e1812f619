"""Find the likeliest missing facts of a whole graph, and the reasons for one."""

import kgcomplete as kg

umls = kg.load_umls()
model = kg.make_completer(random_state=0).fit(umls.train, model__X_val=umls.valid)

missing = kg.predict_missing(model, top=100)
triples = list(missing[["head", "relation", "tail"]].itertuples(index=False, name=None))
print(missing[["head_name", "relation_name", "tail_name", "probability"]].head(10))
print(f"\n{len(set(triples) & set(umls.test))} of the top 100 are in the test set.\n")
print(kg.explain(model, triples[0], limit=3))
