"""Choose steps and parameters by cross-validation. Each text is encoded once."""

import pandas as pd
from sklearn.model_selection import GridSearchCV

import kgcomplete as kg

umls = kg.load_umls()
model = kg.make_completer().set_params(model=kg.ConvTransE(max_epochs=6, random_state=0))
grid = {"embed": [kg.SentenceEmbedder(), "passthrough"], "model__lr": [0.01, 0.03]}
search = GridSearchCV(model, grid, cv=kg.GraphKFold(2), n_jobs=2).fit(umls.train)

print(pd.DataFrame(search.cv_results_)[["param_embed", "param_model__lr", "mean_test_score"]])
# A fold's score is lower than this one: it cannot filter the answers that it does not know.
print(kg.evaluate(search, umls.test, known=umls.valid))
