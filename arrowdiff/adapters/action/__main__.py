import sys

from arrowdiff.adapters.action.step import compare
from arrowdiff.adapters.process import exit_code_of

if __name__ == "__main__":
    sys.exit(exit_code_of(compare))
