"""`python -m arrowdiff.mcp` starts the MCP server."""

import sys

from arrowdiff.adapters.mcp import main

if __name__ == "__main__":
    sys.exit(main())
