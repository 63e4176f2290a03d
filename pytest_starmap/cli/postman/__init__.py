"""Imports a Postman collection, with its scripts as checks and extracts."""

from __future__ import annotations

from ..inputs import InputFile
from ..records import NewSuite
from .collection import Malformed, read_collection, read_environment
from .files import into_files
from .naming import Naming
from .tasks import TaskMaker
from .variables import Variables


def read_postman(file: InputFile, env: InputFile | None) -> NewSuite:
    """Return the starmaps and the env for a collection and, if there is one, its environment."""
    collection, suite, variables = read_collection(file), NewSuite(), Variables()
    environment = read_environment(env) if env else ()
    variables.define("collection", collection.variables)
    variables.define("environment", environment)
    naming = Naming(suite.env, variables)
    try:
        tasks = list(TaskMaker(variables, naming, file.folder).in_order(collection.requests))
    except Malformed as error:
        raise file.fault(f"the collection is damaged: {error}", "export it from Postman again") from None
    suite.files = into_files(tasks, naming.links, collection)
    if naming.blanks:
        hint = "" if env else " If an environment has them, import again with --env FILE."
        suite.remarks.append(f"Fill in these values in env.yaml: {', '.join(naming.blanks)}.{hint}")
    # A todo may need a variable that no step reads.
    for definition in (*environment, *collection.variables):
        if definition.name not in naming.used and definition.value != "":
            naming.kept(definition.name, definition.value)
    for defaults in (suite.env.http, *suite.env.services.values()):
        defaults["follow_redirects"] = True
    return suite
