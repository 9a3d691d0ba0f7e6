"""A dbt pull request, as its two manifests tell it. No dbt is run or imported."""
