"""Score a parser as the package runs it: ``python benchmarks/parser/evaluate.py EWT_FOLDER``.

Words are the treebank's own. Punctuation counts, and so do labels too rare to have been learned.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from treebank import Sentence, read_split

from kgcomplete.text._parsing._hanlp import HanLPParser
from kgcomplete.text._parsing._parse import PREDICATE, Analysis

Items = dict[str, set[tuple[object, ...]]]


def annotation_items(sentence: Sentence) -> Items:
    """Return what each measure compares."""
    return {
        "UAS": {(word, head) for word, (head, _) in enumerate(sentence.tree)},
        "LAS": {(word, *edge) for word, edge in enumerate(sentence.tree)},
        "lemma accuracy": set(enumerate(sentence.lemmas)),
        "enhanced F1": {
            (word, *edge) for word, heads in enumerate(sentence.enhanced) for edge in heads.items()
        },
        "SRL F1": set(sentence.roles or []),
    }


def as_sentence(analysis: Analysis) -> Sentence:
    """Put the parser's output in the treebank's form."""
    roles = []
    for frame in analysis["srl"]:
        predicate = next(begin for _, role, begin, _ in frame if role == PREDICATE)
        roles += [
            (predicate, begin, end, role) for _, role, begin, end in frame if role != PREDICATE
        ]
    enhanced = [dict(heads) for heads in analysis["sdp"]]
    return Sentence(analysis["tok"], analysis["lem"], analysis["dep"], enhanced, roles)


def score(gold: list[Sentence], predicted: list[Sentence]) -> dict[str, float]:
    """Return F1 in percent, which is the accuracy where every word has one item."""
    matched: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        guessed = annotation_items(guess)
        for measure, items in annotation_items(truth).items():
            if measure != "SRL F1" or truth.roles is not None:
                matched[measure] += 2 * len(items & guessed[measure])
                total[measure] += len(items) + len(guessed[measure])
    return {measure: 100 * matched[measure] / total[measure] for measure in total}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebank", type=Path)
    options.add_argument("--split", choices=["dev", "test"], default="test")
    options.add_argument("--model", default="builtin", help="a folder that train.py wrote")
    arguments = options.parse_args()

    gold = read_split(arguments.treebank, arguments.split)
    parser = HanLPParser(arguments.model, device="cpu")
    start = time.process_time()
    analyses = parser.analyse([sentence.words for sentence in gold])
    seconds = time.process_time() - start
    for measure, value in score(gold, list(map(as_sentence, analyses))).items():
        print(f"{measure}: {value:.2f}")
    print(f"words per CPU second: {sum(len(one.words) for one in gold) / seconds:,.0f}")


if __name__ == "__main__":
    main()
