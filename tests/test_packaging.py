import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_that_the_program_reads(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "-o", tmp_path, ROOT], check=True
    )
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    files = [path for top in ("runner", "sandboxes", "images") for path in (ROOT / top).rglob("*.*")]
    names = {
        str(path.relative_to(ROOT))
        for path in files
        if path.is_file() and "cache" not in str(path.parent.relative_to(ROOT))
    }
    assert {f"runner/{name}" if name.startswith("images/") else name for name in names} - shipped == set()
