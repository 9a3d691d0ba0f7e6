"""Where files lie: folders, globs, pipes and object stores."""
