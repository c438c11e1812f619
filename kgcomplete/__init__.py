"""Find the missing facts of a knowledge graph from its triples and its entities' descriptions."""

lazy from .datasets import fetch_benchmark, load_umls
lazy from .estimators import ConvTransE, EvidenceReranker, RidgeCompleter
lazy from .graph import GraphKFold, KnowledgeGraph, Schema, split_graph
lazy from .inference import (
    Evaluation,
    Explanation,
    complete,
    entity_embeddings,
    evaluate,
    explain,
    find_errors,
    predict_missing,
    relation_embeddings,
    update,
)
lazy from .io import read_decisions, read_graph, read_splits, write_triples
lazy from .pipelines import CompletionPipeline, make_completer, make_pge_wgcn
lazy from .plotting import (
    DegreeQualityDisplay,
    ExplanationDisplay,
    LearningCurveDisplay,
    ParseGraphDisplay,
    RelationQualityDisplay,
)
lazy from .report import write_review
lazy from .schema import infer_schema, inspect_graph
lazy from .text import (
    BertCLSStacker,
    DescriptionCleaner,
    EntityTransformer,
    ParseGraphEncoder,
    SemanticParser,
    SentenceEmbedder,
)

__all__ = [
    "BertCLSStacker",
    "CompletionPipeline",
    "ConvTransE",
    "DegreeQualityDisplay",
    "DescriptionCleaner",
    "EntityTransformer",
    "Evaluation",
    "EvidenceReranker",
    "Explanation",
    "ExplanationDisplay",
    "GraphKFold",
    "KnowledgeGraph",
    "LearningCurveDisplay",
    "ParseGraphDisplay",
    "ParseGraphEncoder",
    "RelationQualityDisplay",
    "RidgeCompleter",
    "Schema",
    "SemanticParser",
    "SentenceEmbedder",
    "complete",
    "entity_embeddings",
    "evaluate",
    "explain",
    "fetch_benchmark",
    "find_errors",
    "infer_schema",
    "inspect_graph",
    "load_umls",
    "make_completer",
    "make_pge_wgcn",
    "predict_missing",
    "read_decisions",
    "read_graph",
    "read_splits",
    "relation_embeddings",
    "split_graph",
    "update",
    "write_review",
    "write_triples",
]
