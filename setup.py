from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="kgcomplete",
    version="0.1.0",
    description="Find the missing facts of a knowledge graph from its triples and descriptions.",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_expression="Apache-2.0 AND CC-BY-SA-4.0",
    python_requires=">=3.11",
    packages=find_packages(include=["kgcomplete*"]),
    package_data={"kgcomplete": ["py.typed", "*.pyi", "*/data/**/*"]},
    install_requires=[
        "filelock>=3.12",
        "ftfy>=6.2",
        "hanlp>=2.1.5",
        "huggingface-hub>=1.0",
        "joblib>=1.4",
        "lazy-loader>=0.4",
        "numba>=0.61",
        "numpy>=2.0",
        "pandas>=2.2",
        "platformdirs>=4",
        "pyarrow>=17",
        "safetensors>=0.4",
        "scikit-learn>=1.7",
        "scipy>=1.13",
        "sentencex>=1.0",
        "simplemma>=2.0",
        "skorch>=1.2",
        "threadpoolctl>=3.5",
        "torch>=2.6",
        "tqdm>=4.66",
        "transformers>=5.0",
    ],
    extras_require={
        "test": ["hypothesis", "mypy", "pykeen", "pytest", "ruff"],
    },
)
