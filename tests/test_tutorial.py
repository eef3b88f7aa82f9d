import re
import shlex
from pathlib import Path

import pandas as pd

from tests.support import ROOT, aliases


def test_the_tutorial_does_what_it_says(command, client):
    text, said, quotes = (ROOT / "docs" / "tutorial.md").read_text(), "", 0
    for kind, block, quote in re.findall(r"```(\w+)\n(.*?)```|^> ([^\n]*)", text, re.S | re.M):
        if kind == "python":
            exec(block, {})
        elif kind == "yaml":
            Path("deliveries.yaml").write_text(block)
        elif kind == "sh":
            said = "".join(command(*shlex.split(line)[1:]) for line in block.splitlines())
        else:
            assert quote in said
            quotes += 1
    assert quotes == 5 and aliases(client, "deliveries") == {"champion": 2}
    scored = pd.read_csv("scored.csv")
    assert (
        scored["minutes"].between(scored["prediction_lower"], scored["prediction_upper"]).mean()
        > 0.8
    )
