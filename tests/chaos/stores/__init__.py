"""Sources and targets, filled and read without the product."""

from .base import Store
from .drupal import MySqlSite, PostgresSite, SqliteSite
from .files import Csv, GzippedLines, Json, Lines, Parquet, Xlsx, Xml
from .jsonapi import JsonApi
from .mongo import Mongo
from .solr import Cloud, Solr
from .sql import Sqlite, SqlServerStandIn
from .sql_servers import MySql, Postgres
from .web import Pages

STORES: dict[str, type[Store]] = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "mysql": MySql,
    "mssql": SqlServerStandIn,
    "drupal-sqlite": SqliteSite,
    "drupal-postgres": PostgresSite,
    "drupal-mysql": MySqlSite,
    "jsonapi": JsonApi,
    "mongodb": Mongo,
    "solr": Solr,
    "cloud": Cloud,
    "http": Pages,
    **{it.ending: it for it in (Csv, Json, Lines, GzippedLines, Xml, Xlsx, Parquet)},
}
