"""The commands of the examples in docs/ci.md, on a project whose second commit costs more."""

import re
from xml.etree import ElementTree

import pytest
import yaml
from gating import LOOPS, PROGRAM, ROUNDS
from harness import BAREPERF, ROOT
from installing import run

MAKEFILE = "subject: subject.c loops.s\n\tbareperf cc -O2 -Wa,--defsym,EXTRA={} $^ -o $@\n"
PATH = f"{BAREPERF.parent}:/usr/bin:/bin"
GITHUB, GITLAB = (
    yaml.safe_load(text)
    for text in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
)


def commit(project, extra):
    """Gives the commit, in a checkout as clean as a runner's."""
    (project / "Makefile").write_text(MAKEFILE.format(extra))
    (project / "subject").unlink(missing_ok=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "add", ".", folder=project)
    run("git", *author, "commit", "--allow-empty", "--no-gpg-sign", "-qm", "A", folder=project)
    return run("git", "rev-parse", "HEAD", folder=project).strip()


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "project"
    run("git", "init", "-q", project)
    (project / "subject.c").write_text(PROGRAM)
    (project / "loops.s").write_text(LOOPS)
    (project / "perf.suite").write_text("limit = 0.5%\n[loops]\ncommand = ./subject\n")
    return project


@pytest.mark.parametrize("extra, status", [(0, 0), (1, 1)])
def test_the_github_job_holds_a_change_to_the_committed_baseline(project, extra, status):
    commit(project, 0)
    update = "make && bareperf check --suite perf.suite --baseline perf.baseline --update"
    run("sh", "-c", update, folder=project, PATH=PATH)
    commit(project, extra)
    summary = project.parent / "summary.md"
    script = GITHUB["jobs"]["gate"]["steps"][-1]["run"]
    run("sh", "-ec", script, folder=project, status=status, PATH=PATH, GITHUB_STEP_SUMMARY=summary)
    assert (f"+{ROUNDS:,}  hot" if status else "1 passed") in summary.read_text()


@pytest.mark.parametrize("extra, status", [(0, 0), (1, 1)])
def test_the_gitlab_job_holds_a_change_to_the_merge_base(project, extra, status):
    job = GITLAB["performance"]
    settings = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": commit(project, 0), "TMPDIR": project.parent}
    commit(project, extra)
    run("sh", "-ec", "\n".join(job["script"]), folder=project, status=status, PATH=PATH, **settings)
    report = ElementTree.parse(project / job["artifacts"]["reports"]["junit"])
    assert report.find("testsuite").get("failures") == str(status)
