"""Link entities by their texts, with a bounded number of links from each."""

from enum import IntEnum

import numpy as np

from ..graph import expand_runs
from ._arrays import Arrays, rank_within_runs, sample_runs
from ._context import Context
from ._names import NameMatches
from ._vectors import compute_cosines


class LinkType(IntEnum):
    """Why ``a`` links to ``b``."""

    EARLY_MENTION = 0  # b is the likeliest candidate for one of the first names in a's description
    LATE_MENTION = 1
    OTHER_CANDIDATE = 2  # b is a less likely candidate entity for such a name
    NAME_IN_NAME = 3
    SAME_NAME = 4
    SAME_STEM = 5
    VERY_NEAR = 6  # b is among the nearest to a by their vectors
    NEAR = 7


def find_text_links(context: Context) -> np.ndarray:
    """Return rows of entity, :class:`LinkType` and entity. One end is a reference entity."""
    constants, mentions, parts = context.constants, context.mentions, context.name_parts
    n_reference = max(context.is_reference.sum(), 1)
    limit = max(constants.max_links_per_type // n_reference, 2)  # for each entity

    matches, named, ranks = _link_names(context, mentions, ~mentions.nested, limit)
    early = mentions.ranks[matches] < constants.n_early_mentions
    types = np.where(early, LinkType.EARLY_MENTION, LinkType.LATE_MENTION)
    types[ranks > 0] = LinkType.OTHER_CANDIDATE
    links: list[Arrays] = [(mentions.entities[matches], types, named)]

    matches, named, _ = _link_names(context, parts, parts.nested, limit)
    links.append((parts.entities[matches], np.full_like(named, LinkType.NAME_IN_NAME), named))
    links += _link_common_prefixes(context, min(constants.spelling_window, limit // 2))
    links.append(
        _link_nearest(context, min(constants.n_nearest, max(limit, constants.n_very_near)))
    )
    return np.concatenate([np.column_stack(columns) for columns in links])


def _link_names(context: Context, matches: NameMatches, usable: np.ndarray, limit: int) -> Arrays:
    """Return the matches of uncommon names, the entities that they name, and each one's rank."""
    constants, words, is_reference = context.constants, context.words, context.is_reference
    common = max(constants.common_name_count, constants.common_name_fraction * is_reference.sum())
    usable = usable & (matches.frequencies <= common)
    outbound = find_named_entities(context, matches, usable, limit)

    # An entity outside the reference gets the links that it would get inside, and displaces none.
    usable &= is_reference[matches.entities] & (matches.names != words.name_ids[matches.entities])
    chosen = np.flatnonzero(usable & (matches.ranks < min(constants.max_mentions, limit)))
    chosen = chosen[np.argsort(matches.names[chosen], kind="stable")]
    others = np.flatnonzero(~is_reference)
    names = words.name_ids[others]
    starts, stops = np.searchsorted(matches.names[chosen], [names, names + 1])
    runs, offsets, _ = sample_runs(stops - starts, constants.max_inbound_mentions)
    ranks = words.name_counts[names[runs]]
    inbound = (chosen[starts[runs] + offsets], others[runs], ranks)
    return tuple(map(np.concatenate, zip(outbound, inbound, strict=True)))


def _link_nearest(context: Context, k: int) -> Arrays:
    """Link entities to their ``k`` nearest, and to those outside the reference that are as near."""
    constants, others = context.constants, np.flatnonzero(~context.is_reference)
    neighbours, cosines = context.find_neighbours(k)
    sources, ranks = np.nonzero(neighbours >= 0)
    near, near_cosines = context.find_outer_neighbours(max(k, constants.n_inbound_candidates))
    rows, columns = np.nonzero(near >= 0)
    inbound = near[rows, columns]
    inbound_ranks = (cosines[inbound] > near_cosines[rows, columns, None]).sum(axis=1)
    targets, ranks = np.r_[neighbours[sources, ranks], others[rows]], np.r_[ranks, inbound_ranks]
    types = np.where(ranks < constants.n_very_near, LinkType.VERY_NEAR, LinkType.NEAR)
    return np.r_[sources, inbound][ranks < k], types[ranks < k], targets[ranks < k]


def find_named_entities(
    context: Context, matches: NameMatches, usable: np.ndarray, limit: int
) -> Arrays:
    """Return matches, the reference entities that they may refer to, and each one's rank."""
    name_ids, counts = context.words.name_ids, context.words.name_counts
    constants, usable = context.constants, usable & (counts[matches.names] > 0)
    chosen = np.flatnonzero(usable & (matches.names != name_ids[matches.entities]))
    chosen = chosen[np.lexsort((matches.positions[chosen], matches.entities[chosen]))]
    chosen = chosen[rank_within_runs(matches.entities[chosen]) < min(constants.max_mentions, limit)]

    by_name = np.lexsort((-context.facts.degrees, name_ids))
    by_name = by_name[context.is_reference[by_name]]
    names, max_compared = matches.names[chosen], min(constants.max_compared_candidates, 2 * limit)
    runs, ranks = expand_runs(0, np.minimum(counts[names], max_compared))
    named = by_name[(np.cumsum(counts) - counts)[names][runs] + ranks]
    if context.text_table:
        units = context.unit_vectors[context.text_table]
        cosines = compute_cosines(units, matches.entities[chosen[runs]], named)
        named = named[np.lexsort((-cosines, runs))]
    kept = ranks < constants.max_mention_candidates
    return chosen[runs[kept]], named[kept], ranks[kept]


def _link_common_prefixes(context: Context, window: int) -> list[Arrays]:
    """Link names that are close in sorted order and have a common prefix, in both directions."""
    words, constants = context.words, context.constants
    order = np.lexsort((words.name_ids, *words.spellings.T[::-1]))
    order = order[words.names.lengths[order] > 0]
    is_reference = context.is_reference[order]
    targets, n_before = order[is_reference], np.cumsum(is_reference) - is_reference
    links: list[Arrays] = []
    for distance in range(1, window + 1):
        # Every entity links to the following targets, and any other entity to the preceding too.
        indices = np.r_[n_before + is_reference + distance - 1, n_before[~is_reference] - distance]
        inside = (indices >= 0) & (indices < len(targets))
        left, right = np.r_[order, order[~is_reference]][inside], targets[indices[inside]]
        same = words.name_ids[left] == words.name_ids[right]
        lengths, fractions = words.measure_prefixes(left, right)
        is_long = lengths >= constants.min_prefix_length
        kept = same | (is_long & (fractions >= constants.min_prefix_fraction))
        types = np.where(same[kept], LinkType.SAME_NAME, LinkType.SAME_STEM)
        links += [(left[kept], types, right[kept]), (right[kept], types, left[kept])]
    return links
