"""Shows that the checker notices damage, by doing some to the target of a clean run."""

from .checker import Violation
from .route import Route
from .stores.sql import Database
from .trials import WAYS
from .trials.kettle import Kettle

DAMAGE = {
    ("mig", "sqlite", "import node"): {
        "lost 7": "DELETE FROM node WHERE id = '7'",
        "doubled 8": "INSERT INTO node (id, name, amount) SELECT id, name, amount FROM node WHERE id = '8'",
        "changed 9": "UPDATE node SET name = name || ' ' WHERE id = '9'",
        "not mapped 10": "DELETE FROM migrate_map_m WHERE sourceid1 = '10'",
        "mapped wrongly 11": "UPDATE migrate_map_m SET destid1 = 1 WHERE sourceid1 = '11'",
    },
    ("mig-drupal", "drupal-sqlite", "import article"): {
        "out of step node_revision": "DELETE FROM node_revision WHERE nid = 7",
        "doubled tag tag 1": "UPDATE taxonomy_term_field_data SET name = 'tag 1' WHERE name = 'tag 2'",
    },
    ("kettle", "sqlite", "truncate stepwise"): {"part of a commit": "DELETE FROM t WHERE id > 250"},
}


def check_the_checker() -> None:
    for (way, target, mode), damage in DAMAGE.items():
        with WAYS[way](Route(0, way, "csv", target, mode, "none")) as trial:
            trial.set_up()
            trial.run_cleanly()
            assert isinstance(trial.target, Database)
            findings = trial.torn_commits if isinstance(trial, Kettle) else trial.problems
            for finding, statement in damage.items():
                before = findings()
                trial.target.run(statement)
                if finding in before or finding not in findings():
                    raise Violation(f"the checker missed a planted fault: {finding}")
    print("The checker caught what was planted:", ", ".join(it for all in DAMAGE.values() for it in all), flush=True)
