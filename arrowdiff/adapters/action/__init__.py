"""The GitHub Action. action.yml passes its inputs through the environment."""
