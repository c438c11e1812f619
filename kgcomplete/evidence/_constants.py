"""The caps and priors on which evidence depends. A model is saved with them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EvidenceConstants:
    """Every cap and prior that affects a column or a proposal. Past a cap, work is sampled."""

    # Paths of one triple
    max_scanned_edges: int = 256
    max_three_step_edges: int = 1024
    max_paths: int = 512
    max_network_paths: int = 64
    # Rules of one length
    max_mined_queries: int = 60_000
    max_mined_answers: int = 16
    max_mined_paths: int = 4_000_000
    max_mining_block: int = 4096  # max_mined_paths is checked between blocks of queries
    max_rules: int = 250_000
    min_rule_support: int = 2
    rule_prior_count: int = 5
    two_step_fan_out: int = 96
    three_step_first_fan_out: int = 32
    three_step_second_fan_out: int = 16
    max_last_relations: int = 128
    max_proposed_answers: int = 128
    min_proposed_confidence: float = 0.002
    # Shared facts
    max_shared_answers: int = 128  # below 256, since support counts are single bytes
    max_neighbour_features: int = 128
    shared_prior_count: int = 3
    # Vectors
    min_vector_width: int = 64
    max_vector_width: int = 256
    max_vector_values: int = 2**26
    max_pca_rows: int = 20_000
    max_pca_width: int = 1024
    max_exact_search_rows: int = 50_000
    n_search_trees: int = 4
    max_leaf_size: int = 2048
    set_vector_width: int = 128
    max_compared_answers: int = 48
    max_compared_neighbours: int = 12
    max_averaged_vectors: int = 256
    # Words
    max_description_length: int = 1500
    max_name_length: int = 200
    max_name_words: int = 16
    max_spelling_length: int = 24
    stem_length: int = 5
    max_terms: int = 48
    mention_prior_count: int = 10
    # Text links
    max_links_per_type: int = 2_000_000
    n_nearest: int = 10
    n_very_near: int = 3
    max_mentions: int = 6
    n_early_mentions: int = 2
    max_compared_candidates: int = 16
    max_mention_candidates: int = 3
    common_name_fraction: float = 0.03  # a name in more texts than both of these is not linked
    common_name_count: int = 50
    spelling_window: int = 8
    min_prefix_length: int = 4
    min_prefix_fraction: float = 0.5
    max_inbound_mentions: int = 256  # of an entity outside the reference
    n_inbound_candidates: int = 32  # the neighbours that may have such an entity as theirs
    # Types and attributes
    max_labels: int = 16
    max_paired_labels: int = 6
    label_prior_count: int = 2
    max_attributes: int = 32
    n_attribute_bins: int = 8
    # The ridge regression of target relations
    max_ridge_relations: int = 8
    max_ridge_entities: int = 4096
    ridge_penalty: float = 4  # times the kernel's mean diagonal
    ridge_degree_exponent: float = 0.25
    # Hierarchies
    n_neighbours: int = 24
    vector_temperature: float = 0.07
    max_hierarchies: int = 8
    max_ancestors: int = 32
    max_descendants: int = 128
    subword_length: int = 4
    max_subwords: int = 96
    opening_length: int = 12
    max_postings: int = 256  # of one term
    max_query_postings: int = 1024
    term_temperature: float = 0.1
    max_translations: int = 16
    max_voted_parents: int = 8
