"""Go from your own files to a spreadsheet of suggestions and a page to review them."""

from pathlib import Path

import kgcomplete as kg

data = Path(__file__).with_name("data")
graph = kg.read_graph(data / "triples.csv", descriptions=data / "entities.csv")
print(kg.inspect_graph(graph))

model = kg.make_completer(random_state=0).fit(graph)
missing = kg.predict_missing(model, top=50)
print(missing[["head_name", "relation_name", "tail_name", "probability"]].head(10))

kg.write_triples(missing, "missing.xlsx")
kg.write_review(model, "review.html", missing)
print("Wrote missing.xlsx and review.html.")
