"""The ways in which the programs are used."""

from .base import Trial
from .dbcopy import Dbcopy
from .kettle import Kettle
from .mig import Mig, MigElsewhere, MigIntoDrupal, MigThroughSite
from .shards import ShardedDbcopy, ShardedSolrcp
from .solrcp import Follow, Load, Segments, Solrcp

WAYS: dict[str, type[Trial]] = {
    "mig": Mig,
    "mig-drupal": MigIntoDrupal,
    "mig-site": MigThroughSite,
    "mig-elsewhere": MigElsewhere,
    "kettle": Kettle,
    "dbcopy": Dbcopy,
    "dbcopy-shards": ShardedDbcopy,
    "solrcp": Solrcp,
    "solrcp-load": Load,
    "solrcp-segments": Segments,
    "solrcp-follow": Follow,
    "solrcp-shards": ShardedSolrcp,
}
