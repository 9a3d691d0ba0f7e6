name: arrowdiff
description: Compare two tables, report what differs and why, and fail on drift.
branding:
  icon: database
  color: blue

inputs:
  source_path:
    description: The left source, a path or a URI. It may come from the config file.
  target_path:
    description: The right source.
  key_columns:
    description: The columns that identify a row, separated by commas. Without them, rows are counted.
  epsilon:
    description: Numbers this close are equal, as in 0.01, or price=0.01,weight=0.5.
  fail_on_drift:
    description: Whether drift fails the step, beyond the limits in the config file. An error always does.
    default: "true"
  min_rows:
    description: The step fails if a side has fewer rows than this.
  config:
    description: A TOML file with any other setting, such as accepted rules.
  dbt_base:
    description: >-
      For a dbt pull request, the folder with the main branch's manifest.json. The sources are
      then the databases that hold the two builds, and target_path is needed only if they differ.
  dbt_target:
    description: The folder with the pull request's manifest.json.
    default: target
  extras:
    description: The extras to install, separated by commas, as in postgresql,excel.
  comment:
    description: "Whether to keep the report as a comment on the pull request. Needs pull-requests: write."
    default: "false"
  comment_id:
    description: Tells apart the comments of several comparisons. By default their sources and config do.
  github_token:
    description: The token that writes the comment.
    default: ${{ github.token }}

outputs:
  drift_detected:
    description: true or false, whether or not it is allowed. Empty after an error.
    value: ${{ steps.compare.outputs.drift_detected }}
  schema_drift:
    description: true or false.
    value: ${{ steps.compare.outputs.schema_drift }}
  modified_rows:
    description: How many rows have the same key and other values.
    value: ${{ steps.compare.outputs.modified_rows }}
  left_only_rows:
    description: How many rows only the left source has.
    value: ${{ steps.compare.outputs.left_only_rows }}
  right_only_rows:
    description: How many rows only the right source has.
    value: ${{ steps.compare.outputs.right_only_rows }}
  identical_rows:
    description: How many rows are the same.
    value: ${{ steps.compare.outputs.identical_rows }}
  total_rows:
    description: The sum of the four counts.
    value: ${{ steps.compare.outputs.total_rows }}
  markdown_report:
    description: The path of the Markdown report.
    value: ${{ steps.compare.outputs.markdown_report }}
  json_report:
    description: The path of the JSON report.
    value: ${{ steps.compare.outputs.json_report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    # -I keeps the files of the checked-out repository off Python's path.
    - id: install
      name: Install arrowdiff
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        if [[ ! "$EXTRAS" =~ ^[a-z,\ ]*$ ]]; then
          echo "::error::extras must be names with commas between them, as in postgresql,excel."
          exit 2
        fi
        # setup-python leaves the environment alone, and outside its usual folder, as in a
        # container job, its Python cannot find libpython without this.
        if [[ "$RUNNER_OS" == Linux ]]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        venv="$RUNNER_TEMP/arrowdiff-venv"
        python="$venv/bin/python"
        if [[ "$RUNNER_OS" == Windows ]]; then python="$venv/Scripts/python.exe"; fi
        if [[ ! -e "$python" ]]; then "$PYTHON" -I -m venv "$venv"; fi
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "python=$python" >> "$GITHUB_OUTPUT"
        echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"

    - id: compare
      name: Compare
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        INPUT_SOURCE_PATH: ${{ inputs.source_path }}
        INPUT_TARGET_PATH: ${{ inputs.target_path }}
        INPUT_KEY_COLUMNS: ${{ inputs.key_columns }}
        INPUT_EPSILON: ${{ inputs.epsilon }}
        INPUT_FAIL_ON_DRIFT: ${{ inputs.fail_on_drift }}
        INPUT_MIN_ROWS: ${{ inputs.min_rows }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_DBT_BASE: ${{ inputs.dbt_base }}
        INPUT_DBT_TARGET: ${{ inputs.dbt_target }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_ID: ${{ inputs.comment_id }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: exec "$PYTHON" -I -m arrowdiff.adapters.action
