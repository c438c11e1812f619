"""Sentences, English words and their lemmas."""

import textwrap
from functools import lru_cache

lazy import sentencex
lazy import simplemma
lazy from hanlp.utils.lang.en.english_tokenizer import tokenize_english

# A parser's memory grows with the square of a sentence's length, and with its longest word.
MAX_SENTENCE_CHARACTERS = 500
MAX_WORD_CHARACTERS = 40


def split_sentences(text: str) -> list[str]:
    """Split a text into sentences, and an overlong sentence into pieces, between words."""
    return [
        piece
        # The English rules also know the full stops of other scripts.
        for sentence in sentencex.segment("en", text)
        for piece in textwrap.wrap(
            " ".join(sentence.split()), MAX_SENTENCE_CHARACTERS, break_on_hyphens=False
        )
    ]


def split_words(sentence: str) -> list[str]:
    """Split an English sentence into words, as the treebanks do."""
    return [word[:MAX_WORD_CHARACTERS] for word in tokenize_english(sentence) if word]


@lru_cache(maxsize=100_000)
def correct_lemma(word: str, guess: str) -> str:
    """Return an English word's lemma in lower case, from a parser's guess and a dictionary.

    The parser sees the context, and so knows whether "thought" is inflected. But it edits letters
    blindly and invents words, so the dictionary says what the lemma is.
    """
    word, guess = word.lower(), guess.lower()
    if guess == word:
        return word
    listed = simplemma.lemmatize(word, "en").lower()
    if listed == word and guess and simplemma.is_known(guess, "en"):
        return simplemma.lemmatize(guess, "en").lower()
    return listed
