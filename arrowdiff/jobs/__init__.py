"""What every adapter does around a comparison: settings, the policy, files to write. Private."""
