"""Save a fitted pipeline. The loaded one predicts with no text model, cache or network."""

import tempfile
from pathlib import Path

import joblib

import kgcomplete as kg

umls = kg.load_umls()
model = kg.make_completer(random_state=0).fit(umls.train, model__X_val=umls.valid)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.joblib")
    joblib.dump(model, path)
    loaded = joblib.load(path)  # this runs code from the file, so load only your own
    print(f"The file has {path.stat().st_size / 1e6:.1f} MB.")

difference = abs(loaded.predict_proba(umls.test) - model.predict_proba(umls.test)).max()
print(f"The largest difference in probability is {difference}.")
