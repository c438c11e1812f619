"""Figures quoted from Luo et al., Sci Sin Inform 52 (2022) 2037-2057. None was measured here."""

# Hits@10, Hits@3 and mean rank.
UMLS = {
    "baseline": (99.29, 95.62, 1.4851),
    "bert-linear": (99.84, 98.12, 1.3796),
    "bert-rel-att": (99.53, 97.26, 1.4687),
    "bert-cnn": (99.68, 96.48, 1.3257),
    "srl": (99.68, 97.73, 1.3000),
    "syntge": (99.68, 97.26, 1.4195),
    "semge": (99.76, 97.26, 1.3375),
    "bert-cnn+srl": (99.84, 96.40, 1.2812),
    "bert-cnn+syntge": (99.84, 97.26, 1.3125),
    "bert-mean+semge": (99.76, 97.81, 1.3171),
    "bert-multi-att2+semge": (99.21, 96.01, 1.4828),
    "bert-cnn+semge+avg-pooling": (99.76, 98.20, 1.3234),
    "bert-cnn+semge+max-pooling": (99.84, 98.59, 1.2757),
    "bert-cnn+semge": (99.92, 98.43, 1.2429),
    "SACN": (99.37, None, 1.51),
}
FB15K_237 = {
    "baseline": (51.00, 37.0, None),
    "bert-cnn": (52.72, 37.90, 233.43),
    "semge": (52.77, 37.64, 211.70),
    "bert-cnn+semge": (52.80, 37.80, 216.70),
}

# Hits@10 and mean rank.
QUOTED_PEERS = {
    "TransE": {"UMLS": (98.9, 1.84), "FB15k-237": (47.4, 223)},
    "TransH": {"UMLS": (99.5, 1.80), "FB15k-237": (48.6, 255)},
    "TransR": {"UMLS": (99.4, 1.81), "FB15k-237": (51.1, 237)},
    "TransD": {"UMLS": (99.3, 1.71), "FB15k-237": (48.4, 246)},
    "DistMult": {"UMLS": (84.6, 5.52), "FB15k-237": (42.0, None)},
    "ComplEx": {"UMLS": (96.7, 2.59), "FB15k-237": (43.0, None)},
    "KG-BERT": {"UMLS": (99.0, 1.47), "FB15k-237": (42.0, 153)},
    "DSKG": {"FB15k-237": (52.1, 175)},
    "MTL-KGC": {"FB15k-237": (45.8, 132)},
    "ParamE-MLP": {"FB15k-237": (45.9, None)},
}
