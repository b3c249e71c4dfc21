"""Opens a database in perf's exported-sql-viewer.py, and prints the rows at the top of two reports.

Usage: QT_QPA_PLATFORM=offscreen /usr/bin/python3 sql_viewer.py DATABASE
"""

import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any


def load_viewer() -> dict[str, Any]:
    perf_folder = subprocess.check_output(["perf", "--exec-path"], text=True).strip()
    scripts = Path(perf_folder) / "scripts" / "python"
    sys.path.insert(0, str(scripts))
    sys.dont_write_bytecode = True
    return runpy.run_path(str(scripts / "exported-sql-viewer.py"))


def main(path: str) -> None:
    viewer = load_viewer()
    application = viewer["QApplication"]([])
    reference = viewer["DBRef"](True, path)
    state = viewer["Glb"](reference, *reference.Open("main"))
    state.app = application
    window = state.mainwindow = viewer["MainWindow"](state)

    window.show()
    window.NewCallGraph()
    window.NewCallTree()
    for report in window.mdi_area.subWindowList():
        report.view.expandToDepth(1)
        print(report.windowTitle(), report.model.rowCount(viewer["QModelIndex"]()))
    # Only drawing makes it read the cells.
    application.processEvents()
    window.grab()
    state.ShutdownInstances()


if __name__ == "__main__":
    main(sys.argv[1])
