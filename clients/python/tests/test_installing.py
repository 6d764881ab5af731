import shutil
import subprocess
import sys

from harness import ROOT


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_from_a_wheel_and_from_a_git_url_with_its_types_and_two_needs(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "clients/python", repository / "clients/python")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in "init -q", "add .", "-c commit.gpgsign=false commit -qm test":
        run(*git, *step.split())
    url = f"git+{repository.as_uri()}#subdirectory=clients/python"
    pip, alone = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index"]
    run(*pip, "wheel", *alone, "--no-build-isolation", "--no-cache-dir", "-w", tmp_path, url)
    [wheel] = tmp_path.glob("*.whl")
    run(*pip, "install", *alone, "--target", tmp_path / "site", wheel)

    script = f"""
import sys
sys.path.insert(0, {str(tmp_path / "site")!r})
import diarized, importlib.metadata
assert diarized.__file__.startswith(sys.path[0])
assert not {{"livekit", "numpy", "pipecat"}} & set(sys.modules)
print(*(need for need in importlib.metadata.requires("diarized") if "extra" not in need))
"""
    assert run(sys.executable, "-c", script).split() == ["httpx2>=2.12", "websockets>=15"]
    assert (tmp_path / "site/diarized/py.typed").exists()
