import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs/python.md"


def test_the_examples_of_the_manual_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) > 5
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(examples), PAGE, "exec"), {})
