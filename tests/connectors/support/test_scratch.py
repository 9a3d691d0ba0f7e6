import subprocess
import sys

FORKING = """
import os, sys
from arrowdiff_connectors.support.scratch import ScratchFolder
folder = ScratchFolder()
if os.fork() == 0:
    sys.exit()
os.wait()
print(os.path.isdir(folder.name))
"""


def test_a_forked_child_leaves_the_folder_of_its_parent():
    assert subprocess.check_output([sys.executable, "-c", FORKING], text=True) == "True\n"
