"""Write the pictures of docs/gallery.md to docs/images/, by running that page's code.

Run ``python tests/make_gallery.py``. It needs the extra ``test``, Chromium and chromedriver.
"""

from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from browser import Browser
from code_blocks import ROOT, read_code_blocks
from PIL import Image


def capture_review_page(namespace):
    """Accept the leading suggestions that are test facts, and take the screenshots."""
    with ExitStack() as stack:
        browser = Browser("chromium", SimpleNamespace(add_cleanup=stack.callback))
        browser.open("review.html")
        browser.press(*"a" * count_leading_test_facts(namespace))
        browser.driver.save_screenshot("review.png")
        browser.find("#show-quality").click()
        browser.driver.save_screenshot("review-quality.png")


def count_leading_test_facts(namespace, limit=4):
    suggestions = namespace["kg"].predict_missing(namespace["model"])[:limit]
    triples = suggestions[["head", "relation", "tail"]].apply(tuple, axis="columns")
    return triples.isin(set(namespace["test"])).cummin().sum()


def write_gallery():
    with TemporaryDirectory() as directory, chdir(directory):
        Path("examples").symlink_to(ROOT / "examples")
        namespace = {}
        for block in read_code_blocks(ROOT / "docs/gallery.md"):
            block.run_python(namespace)
        capture_review_page(namespace)
        for path in Path().glob("*.png"):
            # A palette keeps the file small.
            image = Image.open(path).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT)
            image.save(ROOT / "docs/images" / path.name, optimize=True)


if __name__ == "__main__":
    write_gallery()
