"""Recording a run: what it starts from, what it reads and writes, and how it ends."""
