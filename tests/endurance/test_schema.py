"""schemathesis, with a token, against the schema that the site serves."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Made-up slugs all get a 404, so one run is pointed at things that exist, and may not delete or move them.
REAL_THINGS = """
[parameters]
"path.slug" = "penguins"

[[operations]]
include-path = "/api/v1/datasets/{{slug}}/"
parameters = {{ "path.slug" = "movies" }}

[[operations]]
include-path-regex = "/samples/.id./"
parameters = {{ "path.slug" = "penguins", "path.id" = 10 }}

[[operations]]
include-path-regex = "/jobs/"
parameters = {{ "path.id" = "{job}" }}
"""


@pytest.mark.parametrize("aim", ["anything", "real things"])
def test_no_500_and_no_reply_that_breaks_the_schema(server, aim):
    token = server.token()
    api = server.client(token)
    job = api.finish(api.post("datasets/penguins/evaluate/", json={}))
    (server.folder / "schemathesis.toml").write_text(REAL_THINGS.format(job=job["id"]) * (aim != "anything"))
    line = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/schema/"),
        *("--checks", CHECKS, "--header", f"Authorization: Bearer {token}", "--seed", "1", "--no-color"),
        *("--max-examples", "60", "--max-redirects", "0", "--continue-on-failure"),
        *("--exclude-operation-id", "datasets_destroy") * (aim != "anything"),
    ]
    env = os.environ | {"NO_PROXY": "127.0.0.1"}
    done = subprocess.run(line, cwd=server.folder, env=env, capture_output=True, text=True)
    print("\n" + done.stdout[done.stdout.rfind("SUMMARY") :])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in server.log, server.log
