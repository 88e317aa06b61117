"""--format sarif against definitions of SARIF 2.1.0 that are not ours."""

import json
import os
import subprocess
from pathlib import Path

import attr
import jsonschema
import pytest
import sarif_om

FIXTURES = Path(__file__).parents[2] / "fixtures"

# The kind of object that a property holds, where its name doesn't say.
KINDS = {
    "defaultConfiguration": "ReportingConfiguration",
    "driver": "ToolComponent",
    "help": "MultiformatMessageString",
    "relatedLocations": "Location",
    "rules": "ReportingDescriptor",
    "toolExecutionNotifications": "Notification",
}
FREE_FORM = {"properties", "partialFingerprints"}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Has every rule, unknowns, a silenced finding, a baseline and an unreadable file."""
    folder = tmp_path_factory.mktemp("sarif")
    faulty = (FIXTURES / "explain" / "out-of-bounds.bad.py").read_text()
    silenced = folder / "a é.py"
    silenced.write_text(faulty.replace("\n", "  # tirlint: ignore[out-of-bounds]\n"))
    command = ["tirlint", "--db", folder / "r.db", "--strict", "--format=sarif"]
    subprocess.run([*command, FIXTURES / "explain"], capture_output=True, check=False)
    paths = [FIXTURES / "explain", FIXTURES / "tilelang", silenced, "absent.json"]
    done = subprocess.run([*command, "--new-since=1", *paths], capture_output=True, check=False)
    for part in "relatedLocations", "inSource", "unchanged", '"open"', "absent.json":
        assert part in done.stdout.decode()
    return json.loads(done.stdout)


def assert_fits(fields, kind):
    known = {f.metadata["schema_property_name"]: f for f in attr.fields(getattr(sarif_om, kind))}
    required = {name for name, field in known.items() if field.default is attr.NOTHING}
    assert required <= fields.keys() <= known.keys(), kind
    for name in fields.keys() - FREE_FORM:
        values = fields[name] if isinstance(fields[name], list) else [fields[name]]
        for value in values:
            if isinstance(value, dict):
                assert_fits(value, KINDS.get(name, name[0].upper() + name[1:].removesuffix("s")))


def test_each_object_has_the_required_properties_and_no_others(log):
    assert_fits(log, "SarifLog")


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no schema file")
def test_the_schema_of_oasis(log):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
