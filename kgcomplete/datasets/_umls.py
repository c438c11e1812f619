"""The small graph that ships with the package."""

from pathlib import Path

lazy from sklearn.utils import Bunch

from ..io import read_splits


def load_umls() -> Bunch:
    """Load the UMLS Semantic Network: 6,529 facts about 135 biomedical types. No download.

    The triples are the US National Library of Medicine's, in the standard split of Dettmers et al.
    (2018) as PyKEEN ships it. The descriptions are model-written, not the Library's definitions.

    Returns
    -------
    splits : Bunch
        ``train``, ``valid`` and ``test``: graphs of 5,216, 652 and 661 triples that share tables.

    Examples
    --------
    >>> import kgcomplete as kg
    >>> kg.load_umls().train
    <KnowledgeGraph: 5,216 triples, 135 entities, 46 relations>
    """
    return read_splits(Path(__file__).with_name("data") / "umls")
