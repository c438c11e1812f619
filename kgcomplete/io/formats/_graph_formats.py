"""The rows of the format table for ontologies and graph files."""

from ._base import Format
from ._graphml import is_graphml, read_graphml
from ._node_link import is_node_link, read_node_link
from ._obo import read_obo
from ._obo_graphs import is_obo_graphs, read_obo_graphs
from ._ontology import combine_ontologies
from ._rdf import RDF_SIZE_LIMITS, is_rdf, read_rdf
from ._sif import read_sif

_MIB = 2**20

# A file at its limit takes about 12 GiB of memory or less: see docs/ontologies.md.
GRAPH_FORMATS = (
    Format("GraphML", (".graphml", ".xml"), read_graphml, is_graphml, 2048 * _MIB),
    Format("OBO", (".obo",), read_obo, None, 1024 * _MIB, combine_ontologies),
    Format(
        "OBO Graphs", (".json",), read_obo_graphs, is_obo_graphs, 1536 * _MIB, combine_ontologies
    ),
    Format("node-link JSON", (".json",), read_node_link, is_node_link, 1536 * _MIB),
    Format("SIF", (".sif",), read_sif, None, 512 * _MIB),
    *(
        Format("RDF", (suffix,), read_rdf, is_rdf, limit, combine_ontologies)
        for suffix, limit in RDF_SIZE_LIMITS.items()
    ),
)
