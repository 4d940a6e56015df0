"""Shows that the checker notices damage, by doing some to the target of a clean import."""

from .checker import Violation
from .routes import Route
from .trial import Mig

DAMAGE = {
    "lost 7": "DELETE FROM node WHERE id = '7'",
    "doubled 8": "INSERT INTO node (id, name, amount) SELECT id, name, amount FROM node WHERE id = '8'",
    "changed 9": "UPDATE node SET name = name || ' ' WHERE id = '9'",
    "not mapped 10": "DELETE FROM migrate_map_m WHERE sourceid1 = '10'",
    "mapped wrongly 11": "UPDATE migrate_map_m SET destid1 = 1 WHERE sourceid1 = '11'",
}


def check_the_checker() -> None:
    with Mig(Route(0, "mig", "csv", "sqlite", "import node", "none"), "planted") as trial:
        trial.set_up()
        trial.run_cleanly()
        for finding, statement in DAMAGE.items():
            before = trial.problems()
            trial.db.run(statement)
            if finding in before or finding not in trial.problems():
                raise Violation(f"the checker missed a planted fault: {finding}")
    print("The checker caught what was planted:", ", ".join(DAMAGE), flush=True)
