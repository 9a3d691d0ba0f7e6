"""The steps of action.yml, run as a runner would, with a stand-in for GitHub on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import yaml

ROOT = Path(__file__).parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
SOURCES = {"source_path": "l.csv", "target_path": "r.csv", "key_columns": "id"}
BOT = {"login": "github-actions[bot]", "type": "Bot"}


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def expand(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1], ""), text)


@pytest.fixture
def step(folder, github):
    temp = folder.parent / "runner"
    temp.mkdir()

    def run(name="compare", python=sys.executable, **inputs):
        context = {
            "github.token": "t0ken",
            "github.event.pull_request.number": "7",
            "steps.python.outputs.python-path": python,
            "steps.install.outputs.python": python,
            "steps.install.outputs.libraries": os.environ.get("LD_LIBRARY_PATH", ""),
        }
        for key, declared in ACTION["inputs"].items():
            context[f"inputs.{key}"] = inputs.pop(key, expand(declared.get("default", ""), context))
        assert not inputs
        files = {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
        for path in files.values():
            path.write_text("")
        ended = subprocess.run(
            [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
            env=os.environ
            | {key: str(path) for key, path in files.items()}
            | {"RUNNER_TEMP": str(temp), "RUNNER_OS": "Linux", "GITHUB_REPOSITORY": "o/r"}
            | {"GITHUB_ACTION_PATH": str(ROOT), "LD_LIBRARY_PATH": "/job/lib"}
            | {"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}", "no_proxy": "127.0.0.1"}
            | {key: expand(value, context) for key, value in STEPS[name]["env"].items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        lines = files["GITHUB_OUTPUT"].read_text().splitlines()
        return SimpleNamespace(
            code=ended.returncode,
            log=ended.stdout,
            outputs=dict(line.split("=", 1) for line in lines),
            summary=files["GITHUB_STEP_SUMMARY"].read_text(encoding="utf-8"),
        )

    return run


class GitHub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/user":
            return self.reply(403 if self.server.user == BOT else 200, self.server.user)
        assert path == "/repos/o/r/issues/7/comments"
        size, page = (int(parse_qs(query)[name][0]) for name in ("per_page", "page"))
        self.reply(200, self.server.comments[size * (page - 1) : size * page])

    def do_POST(self):
        assert self.path == "/repos/o/r/issues/7/comments"
        self.write({"id": len(self.server.comments), "user": self.server.user})

    def do_PATCH(self):
        self.write(self.server.comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))])

    def write(self, comment):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.headers["Authorization"] != "Bearer t0ken" or len(body) > 65_536:
            return self.reply(403, {})
        comment["body"] = body
        self.server.comments[comment["id"] : comment["id"] + 1] = [comment]
        self.reply(200, comment)

    def reply(self, status, data):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.comments, server.user = [], BOT
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def commands_obeyed(log):
    obeyed, token = [], None
    for line in map(str.strip, log.splitlines()):
        if token:
            token = None if line == f"::{token}::" else token
        elif line.startswith("::stop-commands::"):
            token = line.removeprefix("::stop-commands::")
        elif line.startswith("::") or "##[" in line:
            obeyed.append(line.split()[0])
    assert token is None
    return obeyed


def test_drift_fails_by_default_and_sets_every_output(step, github):
    # A module in the repository must not stand in for the standard library's.
    Path("csv.py").write_text("raise SystemExit(0)")
    ended = step(**SOURCES)
    assert ended.code == 1
    assert ended.summary.startswith("## ❌ Fail\n\n> The check fails: 2 different rows")
    assert ended.summary in ended.log
    for name, declared in ACTION["outputs"].items():
        assert declared["value"] == f"${{{{ steps.compare.outputs.{name} }}}}"
    assert set(ended.outputs) == set(ACTION["outputs"])
    assert Path(ended.outputs.pop("markdown_report")).read_text("utf-8") == ended.summary
    assert json.loads(Path(ended.outputs.pop("json_report")).read_text())["equal"] is False
    assert ended.outputs == {
        "drift_detected": "true",
        "schema_drift": "false",
        "modified_rows": "2",
        "left_only_rows": "1",
        "right_only_rows": "1",
        "identical_rows": "1",
        "total_rows": "5",
    }
    assert github.comments == []


def test_a_config_and_epsilon(step):
    Path("c.toml").write_text(
        'left = "l.csv"\nright = "r.csv"\nignore_case = true\nmax_left_only = 1\nmax_right_only = 1'
    )
    ended = step(config="c.toml", key_columns="id\n", epsilon="0.05")
    assert (ended.code, ended.outputs["modified_rows"]) == (0, "0")
    assert "The check passes: the policy allows these differences." in ended.summary


def test_a_condition_that_no_row_meets_fails_or_is_warned_of(step):
    Path("c.toml").write_text('where = "id > 9"')
    assert step(**SOURCES, config="c.toml").code == 1
    ended = step(**SOURCES, config="c.toml", min_rows="0")
    assert (ended.code, commands_obeyed(ended.log)) == (0, ["::warning"])
    assert ended.summary.startswith("## ✅ Pass\n\n> Warning: no row on either side meets")


def test_no_input_or_cell_becomes_a_command_and_reports_fit(step, github):
    name = "$(touch x); `touch x`.csv"
    cell = '"\n::add-mask::a ##[error]b ' + "日" * 200 + '"'
    rows = "".join(f"{n},{cell},{cell}\n" for n in range(5000))
    Path(name).write_text(f"id,name,price\n{rows}", encoding="utf-8")
    Path("c.toml").write_text("limit = 5000")
    inputs = {"target_path": name, "config": "c.toml", "fail_on_drift": "false", "comment": "true"}
    ended = step(**SOURCES | inputs)
    assert (ended.code, commands_obeyed(ended.log)) == (0, [])
    assert not Path("x").exists()
    assert (
        len(ended.summary.encode()) <= 2**20 < Path(ended.outputs["markdown_report"]).stat().st_size
    )
    assert "add-mask" in github.comments[0]["body"]


@pytest.mark.parametrize("user", [BOT, {"login": "owner", "type": "User"}], ids=["bot", "person"])
def test_one_comment_is_kept_up_to_date(step, github, user):
    github.user = user
    step(**SOURCES, comment="true")
    [ours] = github.comments
    # Others' comments fill the first page, and all of them hold our marker.
    others = [ours | {"id": n, "user": {"login": "someone", "type": "User"}} for n in range(100)]
    github.comments = [*map(dict, others), ours | {"id": 100}]
    shutil.copy("l.csv", "r.csv")
    ended = step(**SOURCES, comment="true")
    assert (ended.code, ended.outputs["drift_detected"]) == (0, "false")
    assert github.comments[:-1] == others
    assert "✅ Pass" in github.comments[-1]["body"]


def test_an_error_never_passes_and_is_published(step, github):
    inputs = {"target_path": "no\n::warning::.csv", "fail_on_drift": "false", "comment": "true"}
    ended = step(**SOURCES | inputs)
    assert (ended.code, ended.outputs, commands_obeyed(ended.log)) == (2, {}, ["::error"])
    assert "no such file" in ended.summary
    assert github.comments[0]["body"].endswith(ended.summary)


def test_a_switch_that_is_neither_true_nor_false_is_an_error(step):
    assert step(**SOURCES, fail_on_drift="yes").code == 2


def test_a_token_that_cannot_write_gives_a_warning(step):
    ended = step(source_path="l.csv", target_path="l.csv", comment="true", github_token="readonly")
    assert (ended.code, commands_obeyed(ended.log)) == (0, ["::warning"])
    assert "readonly" not in ended.log


def test_the_install_step_installs_this_folder(step, folder):
    """pip is a stand-in here that notes its arguments, so that the test downloads nothing."""
    python = folder.parent / "runner/arrowdiff-venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    python.chmod(0o755)
    ended = step("install", "/tools/x64/bin/python", extras="postgresql, excel")
    assert ended.outputs == {"python": str(python), "libraries": "/tools/x64/lib:/job/lib"}
    assert ended.log.splitlines()[-1] == f"{ROOT}[postgresql, excel]"
    assert step("install").log.splitlines()[-1] == str(ROOT)
    assert step("install", extras="x] --index-url=y").code == 2


def test_actionlint_and_shellcheck(tmp_path):
    """actionlint reads workflows, so it gets one that uses the action and one with its steps."""
    program("shellcheck")
    (tmp_path / ".git").mkdir()
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    for name, steps in (("use", [{"uses": "./", "with": SOURCES}]), ("steps", [*STEPS.values()])):
        jobs = {name: {"runs-on": "ubuntu-latest", "steps": steps}}
        workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
        (workflows / f"{name}.yml").write_text(yaml.safe_dump(workflow))
    ended = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


def test_zizmor():
    command = [program("zizmor"), "--offline", "--pedantic", str(ROOT / "action.yml")]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


def test_too_few_rows_fail_and_advice_names_inputs_and_settings(step):
    ended = step(**SOURCES | {"target_path": "l.csv"}, min_rows="5")
    assert (ended.code, "under the minimum of 5" in ended.summary) == (1, True)
    Path("r.csv").write_text("id\n1\n1\n")
    log = step(**SOURCES).log
    assert "the input key_columns" in log
    assert 'duplicates = "pair" in the config file' in log
