"""The page on notebooks runs in a real kernel, in which DuckDB and progress both behave differently."""

import re
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

ROOT = Path(__file__).parents[1]
SLOW_STAGE = """
import time
from x2vec.core import notebook, progress
notebook.QUIET_SECONDS = 0
with progress.task("<Reading>", 10) as task:
    time.sleep(0.3)
"""


def test_each_cell_shows_its_result(tmp_path):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    cells = re.findall(r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text("utf-8"), re.DOTALL)
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # this Python's kernel
    manager.start_kernel(cwd=tmp_path)
    client = manager.blocking_client()

    def shown(cell):
        messages = []
        reply = client.execute_interactive(cell, timeout=120, output_hook=messages.append)["content"]
        assert reply["status"] == "ok", reply["evalue"]
        return [message["content"]["data"] for message in messages if "data" in message["content"]]

    try:
        client.start_channels()
        client.wait_for_ready(60)
        space, hits, _, picture = (shown(cell)[-1] for cell in cells)
        *bars, last = (output["text/html"] for output in shown(SLOW_STAGE))
        others = [
            shown(f"{code}; result")[-1]["text/html"]
            for code in (
                "rows = store.train_table('rows', birds); result = rows.embed(birds)",
                "result = rows.reconstruct()",
            )
        ]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "<td>Torgersen</td>" in space["text/html"]
    assert hits["text/html"].count("<td>Dream</td>") == 5
    assert "image/png" in picture
    assert '<progress value="0" max="10"></progress> &lt;Reading&gt;' in bars[0]
    assert last == ""
    assert all("10 of 333 rows" in each for each in others)
